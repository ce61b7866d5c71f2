//! Finding columns by name.

use crate::cell::level::folded;
use crate::error::shortened;
use crate::{Error, Result};

/// A name's letters and digits, in lower case: `Monthly Charges` and `monthly_charges` are one name.
fn letters(name: &str) -> String {
    folded(name).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The columns that answer to `wanted`, by the strictest comparison that finds any.
fn candidates(names: &[String], wanted: &str) -> Vec<usize> {
    let by = |spell: fn(&str) -> String| {
        let wanted = spell(wanted);
        (0..names.len()).filter(|&index| !wanted.is_empty() && spell(&names[index]) == wanted).collect::<Vec<_>>()
    };
    [str::to_owned, folded, letters].into_iter().map(by).find(|found| !found.is_empty()).unwrap_or_default()
}

/// Where the column `wanted` stands, if there is one. Two of that name are an error.
pub(crate) fn look_up(file: &str, names: &[String], wanted: &str) -> Result<Option<usize>> {
    match candidates(names, wanted)[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [first, second, ..] => {
            let problem =
                format!("has two columns named {wanted:?} (columns {} and {}); rename one", first + 1, second + 1);
            Err(Error::Column { file: file.to_owned(), problem })
        }
    }
}

pub(crate) fn find(file: &str, names: &[String], wanted: &str) -> Result<usize> {
    look_up(file, names, wanted)?.ok_or_else(|| Error::Column {
        file: file.to_owned(),
        problem: format!("has no column {wanted:?}{}", nearest(names.iter(), wanted)),
    })
}

/// Where each of a model's columns stands.
pub(crate) fn find_all(file: &str, names: &[String], wanted: &[&str]) -> Result<Vec<usize>> {
    let found = wanted.iter().map(|name| look_up(file, names, name)).collect::<Result<Vec<_>>>()?;
    let problem = |problem| Err(Error::Column { file: file.to_owned(), problem });
    let absent: Vec<&str> = wanted.iter().zip(&found).filter(|(_, at)| at.is_none()).map(|(name, _)| *name).collect();
    if let Some(first) = absent.first() {
        let spare = names.iter().enumerate().filter(|(index, _)| !found.contains(&Some(*index))).map(|(_, name)| name);
        let more = if absent.len() > 5 { format!(" and {} more", absent.len() - 5) } else { String::new() };
        return problem(format!(
            "has no column {}{more}: it has {} columns, and the model reads {}{}",
            quoted(absent.iter().take(5)),
            names.len(),
            wanted.len(),
            nearest(spare, first),
        ));
    }
    // Loose matching must not feed two inputs, such as "temp+" and "temp-", from one column.
    for (index, name) in wanted.iter().enumerate() {
        if let Some(twin) =
            found[..index].iter().position(|at| *at == found[index]).filter(|&twin| wanted[twin] != *name)
        {
            return problem(format!("has only one column for both {:?} and {name:?}", wanted[twin]));
        }
    }
    Ok(found.into_iter().flatten().collect())
}

pub(crate) fn quoted(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    names.map(|name| format!("{:?}", shortened(name.as_ref()))).collect::<Vec<_>>().join(", ")
}

fn nearest<'a>(names: impl Iterator<Item = &'a String>, wanted: &str) -> String {
    let wanted = letters(&shortened(wanted));
    let mut ranked: Vec<(f64, &String)> =
        names.map(|name| (strsim::jaro_winkler(&letters(&shortened(name)), &wanted), name)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    match ranked.len() {
        0 => String::new(),
        1 => format!("; the nearest name is {}", quoted(ranked.iter().map(|near| near.1))),
        _ => format!("; the nearest names are {}", quoted(ranked.iter().take(3).map(|near| near.1))),
    }
}
