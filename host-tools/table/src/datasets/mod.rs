//! The data sets of the built-in recipes.

mod download;
mod look_alike;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::formats::idx_files;
use crate::{Error, Part, Result};
pub use download::get;
pub use look_alike::churn_look_alike;

/// Where Debian's package `dataset-fashion-mnist` puts its files.
const DEBIAN_FASHION: &str = "/usr/share/datasets/fashion-mnist";

/// The data of a built-in recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dataset {
    /// IBM's Telco customer churn sample.
    Churn,
    /// Zalando's FashionMNIST.
    Fashion,
    /// I-Cheng Yeh's concrete compressive strength.
    Concrete,
}

impl Dataset {
    /// Every data set.
    pub const ALL: [Self; 3] = [Self::Churn, Self::Fashion, Self::Concrete];

    /// The name of the data set, and of its recipe.
    pub fn name(self) -> &'static str {
        match self {
            Self::Churn => "churn",
            Self::Fashion => "fashion",
            Self::Concrete => "concrete",
        }
    }

    /// Who made the data, and on what terms it may be used.
    pub fn credit(self) -> &'static str {
        match self {
            Self::Churn => "IBM sample data about a fictional company, from an Apache-2.0 repository",
            Self::Fashion => "Zalando Research (Xiao, Rasul and Vollgraf, 2017), MIT licence",
            Self::Concrete => {
                "Copyright I-Cheng Yeh, \"Modeling of strength of high performance concrete using artificial neural networks\", Cement and Concrete Research 28(12), 1998; reuse needs this notice"
            }
        }
    }

    /// The name of its file, or of its folder of IDX files.
    fn entry(self) -> &'static str {
        match self {
            Self::Churn => "Telco-Customer-Churn.csv",
            Self::Fashion => "fashion-mnist",
            Self::Concrete => "Concrete_Data.xls",
        }
    }

    /// The data set within `folder`, if all of it is there.
    pub fn within(self, folder: &Path) -> Option<PathBuf> {
        let path = folder.join(self.entry());
        if self != Self::Fashion {
            return path.is_file().then_some(path);
        }
        let has = |folder: &Path, part| idx_files(folder, part).is_ok_and(|files| files.labels.is_some());
        [path, folder.to_owned()].into_iter().find(|folder| has(folder, Part::Train) && has(folder, Part::Test))
    }
}

impl FromStr for Dataset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|dataset| dataset.name() == name);
        found.ok_or_else(|| Error::Dataset(format!("there is no data set {name:?}; choose churn, fashion or concrete")))
    }
}

/// The folder that downloads go to.
pub fn cache() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("emberling").join("data"))
}

/// Where a data set lies: in `$EMBERLING_DATA`, else in the user's cache, else where Debian installs it.
pub fn locate(dataset: Dataset) -> Result<PathBuf> {
    let stated = std::env::var_os("EMBERLING_DATA").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let debian = (dataset == Dataset::Fashion).then(|| PathBuf::from(DEBIAN_FASHION));
    let folders: Vec<PathBuf> = [stated, cache(), debian].into_iter().flatten().collect();
    folders.iter().find_map(|folder| dataset.within(folder)).ok_or_else(|| {
        let (name, entry) = (dataset.name(), dataset.entry());
        let searched = folders.iter().map(|folder| folder.display().to_string()).collect::<Vec<_>>().join(" or ");
        Error::Dataset(format!(
            "the {name} data ({entry}) is not in {searched}; run `emberling data get {name}`, pass --data, or set EMBERLING_DATA to its folder"
        ))
    })
}
