//! Deciding what an imported network's outputs mean.

use emberling::Head;
use emberling_data::recipe::{Target, Task};
use emberling_exchange::{ImportedModel, OutputActivation};
use emberling_table::{Table, match_level};

use crate::{Error, Result};

pub(super) fn refuse<T>(problem: String) -> Result<T> {
    Err(Error::Import(problem))
}

/// Fills in the task and the classes of `target`, from the graph and then from the table.
pub(super) fn decide(
    model: &ImportedModel,
    table: &Table,
    target: &mut Target,
    notes: &mut Vec<String>,
) -> Result<Head> {
    let outputs = model.network.outputs();
    let found =
        if target.column.is_empty() { None } else { Some(table.categories(table.find(&target.column)?).levels) };
    if target.classes.is_none() && !model.labels.is_empty() {
        target.classes = Some(model.labels.clone());
    }
    let has_classes = model.output_activation.is_some() || target.classes.is_some();
    let task = match (target.task, &found) {
        (Some(Task::Binary), _) if outputs == 2 => Task::Classes,
        (Some(task), _) => task,
        (None, None)
            if outputs > 1
                && model.output_activation == Some(OutputActivation::Sigmoid)
                && target.classes.is_none() =>
        {
            notes.push(format!("The outputs are the {outputs} logits before the final Sigmoid."));
            return Ok(Head::Raw);
        }
        (None, None) if !has_classes => {
            notes.push("The outputs are raw numbers. To measure the model or let it learn, pass --target.".to_owned());
            return Ok(Head::Raw);
        }
        _ if outputs > 1 => Task::Classes,
        (None, Some(levels)) if !has_classes && levels.len() > 2 => Task::Regression,
        _ => Task::Binary,
    };
    target.task = Some(task);
    if (task == Task::Classes) != (outputs > 1) {
        let (name, wanted) = match task {
            Task::Binary => ("binary", "one output"),
            Task::Classes => ("classes", "one output for each"),
            Task::Regression => ("regression", "one output"),
        };
        return refuse(format!("the task is {name}, which takes {wanted}, but the network has {outputs}"));
    }
    if task == Task::Regression {
        return match has_classes {
            true => refuse("the task is regression, but the network ends in a Sigmoid or has classes".to_owned()),
            false => Ok(Head::Regression { mean: 0.0, deviation: 1.0 }),
        };
    }

    let count = outputs.max(2);
    let classes = target.classes.get_or_insert_with(|| {
        let classes = ordered(found.unwrap_or_default(), count);
        let shown = &classes[..classes.len().min(12)];
        notes.push(format!("The classes are taken to be {shown:?}, in that order. If not, pass --classes."));
        classes
    });
    if classes.len() != count {
        let found = classes.len();
        return refuse(format!("the network tells {count} classes apart, not {found}; list them all with --classes"));
    }
    let threshold = target.threshold.unwrap_or(0.5);
    Ok(match task {
        Task::Binary => {
            Head::Binary { threshold: (threshold / (1.0 - threshold)).ln() as f32, slope: 1.0, offset: 0.0 }
        }
        _ => Head::Classes { slope: 1.0 },
    })
}

/// The outputs' own numbers if the table uses those, and else its levels as scikit-learn and torchvision sort them.
fn ordered(mut levels: Vec<String>, count: usize) -> Vec<String> {
    if levels.iter().all(|level| level.parse().is_ok_and(|index: usize| index < count)) {
        return (0..count).map(|index| index.to_string()).collect();
    }
    let number = |name: &str| match_level(&["no", "yes"], name).map(|yes| yes as f64).or_else(|| name.parse().ok());
    if levels.iter().all(|level| number(level).is_some()) {
        levels.sort_by(|a, b| number(a).unwrap_or_default().total_cmp(&number(b).unwrap_or_default()));
    } else {
        levels.sort();
    }
    levels
}
