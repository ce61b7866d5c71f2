//! From the recipe's expressions to nodes of the graph.

use std::collections::HashMap;

use emberling::plan::Operator::{
    self, Add, Compress, Divide, Equal, FloorDivide, Greater, Less, Max, Min, Multiply, Otherwise, Subtract,
};
use emberling_table::match_level;

use super::Style;
use super::expression::{Expression, parse};
use super::graph::{Graph, Term};
use super::profile::{Content, Profile, quantile};
use crate::{Error, Result};

const MAX_NODES: usize = 60_000;
/// The slot of a missing category, where a feature asks about that. NaN would mean an unknown level.
pub(super) const NO_LEVEL: f32 = -1.0;

type Problem<T> = std::result::Result<T, String>;

pub(super) struct Compiled {
    pub graph: Graph,
    /// Each network input's name and value.
    pub features: Vec<(String, Term)>,
    /// The features that stand for all levels of a category, by their names, with the number of levels.
    pub categories: HashMap<String, usize>,
    /// What each raw column's slot holds when its value is missing.
    pub fills: Vec<f32>,
}

struct Compiler<'a> {
    graph: Graph,
    profiles: &'a [Profile],
    columns: HashMap<String, usize>,
    unfilled: Vec<bool>,
    named: HashMap<String, Term>,
}

/// With [`Style::Pieces`], the one-hot encoding of a category column stays one feature: the column itself.
pub(super) fn compile(profiles: &[Profile], texts: &[String], style: Style) -> Result<Compiled> {
    let refuse = |text: &str, problem| Error::Feature { expression: text.chars().take(120).collect(), problem };
    let parsed =
        texts.iter().map(|text| parse(text).map_err(|problem| refuse(text, problem))).collect::<Result<Vec<_>>>()?;

    let mut columns = HashMap::new();
    for (index, Profile { name, .. }) in profiles.iter().enumerate() {
        if let Some(earlier) = columns.insert(name.to_lowercase(), index) {
            return Err(Error::Inputs(format!(
                "the columns {:?} and {name:?} differ only in letter case, which a model's names ignore; rename one",
                profiles[earlier].name
            )));
        }
    }
    let (mut names, mut unfilled) = (Vec::new(), vec![false; profiles.len()]);
    parsed.iter().for_each(|(_, expression)| expression.unfilled(&mut names));
    names.iter().filter_map(|name| columns.get(&name.to_lowercase())).for_each(|&column| unfilled[column] = true);
    let mut compiler =
        Compiler { graph: Graph::new(profiles.len()), profiles, columns, unfilled, named: HashMap::new() };

    let (mut features, mut categories) = (Vec::new(), HashMap::new());
    for (text, (name, expression)) in texts.iter().zip(parsed) {
        if let (Style::Pieces, Expression::Call(function, arguments)) = (style, &expression)
            && let ("one_hot", [subject]) = (function.as_str(), &arguments[..])
            && let Some((column, Content::Category { levels, .. })) = compiler.profile(subject)
        {
            let name = name.unwrap_or_else(|| label(subject));
            categories.insert(name.clone(), levels.len());
            features.push((name, Term::Node(column)));
            continue;
        }
        features.extend(compiler.feature(text, name, &expression).map_err(|problem| refuse(text, problem))?);
        if compiler.graph.nodes().max(features.len()) > MAX_NODES {
            return Err(Error::Inputs(format!(
                "the features take more than the limit of {MAX_NODES} columns and operations"
            )));
        }
    }
    let fills = profiles.iter().zip(&compiler.unfilled).map(|(profile, unfilled)| match profile.content {
        Content::Numbers { .. } if *unfilled => f32::NAN,
        Content::Category { .. } if *unfilled => NO_LEVEL,
        _ => profile.fill(),
    });
    Ok(Compiled { fills: fills.collect(), graph: compiler.graph, features, categories })
}

impl<'a> Compiler<'a> {
    /// One entry of the recipe's list, which `one_hot`, `bands` and `pieces` expand to several inputs.
    fn feature(&mut self, text: &str, name: Option<String>, expression: &Expression) -> Problem<Vec<(String, Term)>> {
        if let Expression::Call(function, arguments) = expression
            && let ("one_hot" | "bands" | "pieces", [subject, rest @ ..]) = (function.as_str(), arguments.as_slice())
        {
            let parts = if function == "one_hot" {
                self.one_hot(subject, rest)?
            } else {
                self.ranges(function, subject, rest)?
            };
            let prefix = name.unwrap_or_else(|| label(subject));
            return Ok(parts.into_iter().map(|(part, term)| (format!("{prefix} {part}"), term)).collect());
        }
        let term = self.value(expression)?;
        let name = match (name, expression) {
            (Some(name), _) => {
                if self.columns.contains_key(&name.to_lowercase())
                    || self.named.insert(name.to_lowercase(), term).is_some()
                {
                    return Err(format!("the name {name:?} is taken by a column or an earlier feature"));
                }
                name
            }
            (None, Expression::Name(name)) => name.clone(),
            (None, _) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        };
        Ok(vec![(name, term)])
    }

    fn one_hot(&mut self, subject: &Expression, values: &[Expression]) -> Problem<Vec<(String, Term)>> {
        let cases: Vec<(String, f32)> = match self.profile(subject) {
            Some((_, Content::Category { levels, .. })) if values.is_empty() => {
                levels.iter().enumerate().map(|(index, level)| (level.clone(), index as f32)).collect()
            }
            _ if values.is_empty() => {
                return Err("one_hot takes a category column, or a number and its values".to_owned());
            }
            _ => self.constants(values)?.into_iter().map(|value| (value.to_string(), value)).collect(),
        };
        let subject = self.value(subject)?;
        Ok(cases
            .into_iter()
            .map(|(name, value)| (format!("= {name}"), self.graph.apply(Equal, subject, value)))
            .collect())
    }

    /// One input for each range between edges: whether the number is in it, or the number held within it.
    fn ranges(&mut self, function: &str, subject: &Expression, edges: &[Expression]) -> Problem<Vec<(String, Term)>> {
        let (subject, edges) = (self.value(subject)?, self.constants(edges)?);
        if edges.is_empty() || !edges.is_sorted_by(|a, b| a < b) {
            return Err(format!("{function} takes a number, then rising upper edges"));
        }
        let graph = &mut self.graph;
        let range = |index: usize| {
            let (low, high) = (index.checked_sub(1).map(|below| edges[below]), edges.get(index).copied());
            let term = if function == "bands" {
                let above_low = low.map_or(1.0.into(), |low| graph.apply(Greater, subject, low));
                match high.map(|high| graph.apply(Greater, subject, high)) {
                    Some(above_high) => graph.apply(Greater, above_low, above_high),
                    None => above_low,
                }
            } else {
                let raised = low.map_or(subject, |low| graph.apply(Max, subject, low));
                high.map_or(raised, |high| graph.apply(Min, raised, high))
            };
            let words = [low.map(|low| format!("over {low}")), high.map(|high| format!("up to {high}"))];
            (words.into_iter().flatten().collect::<Vec<_>>().join(" "), term)
        };
        Ok((0..=edges.len()).map(range).collect())
    }

    fn constants(&mut self, expressions: &[Expression]) -> Problem<Vec<f32>> {
        let constant = |expression| match self.value(expression)? {
            Term::Constant(bits) => Ok(f32::from_bits(bits)),
            Term::Node(_) => Err(format!("{} must be a constant", label(expression))),
        };
        expressions.iter().map(constant).collect()
    }

    /// The raw column that `expression` is, if it is one.
    fn profile(&self, expression: &Expression) -> Option<(usize, &'a Content)> {
        let Expression::Name(name) = expression else { return None };
        self.columns.get(&name.to_lowercase()).map(|&column| (column, &self.profiles[column].content))
    }

    fn value(&mut self, expression: &Expression) -> Problem<Term> {
        match (expression, self.profile(expression)) {
            (Expression::Number(number), _) => Ok((*number).into()),
            (Expression::Level(level), _) => {
                Err(format!("'{level}' can only be compared, with == or !=, to a category column"))
            }
            (Expression::Call(function, arguments), _) => self.call(function, arguments),
            (Expression::Name(name), None) => self
                .named
                .get(&name.to_lowercase())
                .copied()
                .ok_or_else(|| format!("{name:?} is no input column and no earlier feature")),
            (Expression::Name(name), Some((_, Content::Bytes { .. }))) => {
                Err(format!("{name:?} holds bytes, which are inputs as they are and take no expression"))
            }
            (_, Some((column, Content::Numbers { .. }))) if self.unfilled[column] => {
                Ok(self.graph.apply(Otherwise, Term::Node(column), self.profiles[column].fill()))
            }
            (_, Some((column, _))) => Ok(Term::Node(column)),
        }
    }

    /// Functions that look at a raw column, then those that only need values.
    fn call(&mut self, function: &str, arguments: &[Expression]) -> Problem<Term> {
        match (function, arguments.first().and_then(|first| self.profile(first)), arguments) {
            ("==" | "!=", Some((column, Content::Category { levels, others, .. })), [_, Expression::Level(level)]) => {
                let equal = match match_level(levels, level) {
                    Some(index) => self.graph.apply(Equal, Term::Node(column), index as f32),
                    None if match_level(others, level).is_some() => 0.0.into(),
                    None => return Err(format!("'{level}' is not one of the levels {levels:?}")),
                };
                Ok(if function == "==" { equal } else { self.graph.apply(Equal, equal, 0.0) })
            }
            ("==" | "!=", None, [level @ Expression::Level(_), name @ Expression::Name(_)]) => {
                self.call(function, &[name.clone(), level.clone()])
            }
            ("missing", Some((column, Content::Category { .. })), [_]) => {
                Ok(self.graph.apply(Equal, Term::Node(column), NO_LEVEL))
            }
            ("missing", Some((column, Content::Numbers { .. })), [_]) => {
                let present = self.graph.apply(Equal, Term::Node(column), Term::Node(column));
                Ok(self.graph.apply(Equal, present, 0.0))
            }
            ("otherwise", Some((column, Content::Numbers { .. })), [_, other]) => {
                let other = self.value(other)?;
                Ok(self.graph.apply(Otherwise, Term::Node(column), other))
            }
            ("quantile", Some((_, Content::Numbers { sorted, .. })), [_, Expression::Number(share @ 0.0..=1.0)]) => {
                Ok(quantile(sorted, f64::from(*share)).into())
            }
            ("missing", ..) => Err("missing takes one column".to_owned()),
            ("otherwise", ..) => {
                Err("otherwise takes a number column, and what stands in where it is missing".to_owned())
            }
            ("quantile", ..) => Err("quantile takes a number column and a share from 0 to 1".to_owned()),
            ("one_hot" | "bands" | "pieces", ..) => {
                Err(format!("{function} gives several inputs, so it must stand alone, with its arguments"))
            }
            _ => {
                let values = arguments.iter().map(|argument| self.value(argument)).collect::<Problem<Vec<_>>>()?;
                arithmetic(&mut self.graph, function, &values)
            }
        }
    }
}

fn arithmetic(graph: &mut Graph, function: &str, values: &[Term]) -> Problem<Term> {
    let mut either = |first: Operator, second: Operator, a: Term, b: Term| {
        let (first, second) = (graph.apply(first, a, b), graph.apply(second, a, b));
        graph.apply(Max, first, second)
    };
    Ok(match (function, values) {
        ("!=", &[a, b]) => either(Less, Greater, a, b),
        ("<=", &[a, b]) => either(Less, Equal, a, b),
        (">=", &[a, b]) => either(Greater, Equal, a, b),
        ("==", &[a, b]) => graph.apply(Equal, a, b),
        ("<", &[a, b]) => graph.apply(Less, a, b),
        (">", &[a, b]) => graph.apply(Greater, a, b),
        ("+", &[a, b]) => graph.apply(Add, a, b),
        ("-", &[a, b]) => graph.apply(Subtract, a, b),
        ("*", &[a, b]) => graph.apply(Multiply, a, b),
        ("/", &[a, b]) => graph.apply(Divide, a, b),
        ("min" | "and", &[a, b]) => graph.apply(Min, a, b),
        ("max" | "or", &[a, b]) => graph.apply(Max, a, b),
        ("not", &[a]) => graph.apply(Equal, a, 0.0),
        ("floor", &[a]) => graph.apply(FloorDivide, a, 1.0),
        ("%", &[a, b]) => {
            let times = graph.apply(FloorDivide, a, b);
            let whole = graph.apply(Multiply, times, b);
            graph.apply(Subtract, a, whole)
        }
        ("abs", &[a]) => {
            let negated = graph.apply(Multiply, a, -1.0);
            graph.apply(Max, a, negated)
        }
        ("compress", &[a, unit]) => {
            let gain = graph.apply(Divide, 1.0, unit);
            graph.apply(Compress, a, gain)
        }
        ("weekday", &[date]) => {
            // Day 0 was a Thursday, and Monday is 1.
            let day = graph.apply(FloorDivide, date, 1.0);
            let since_monday = graph.apply(Add, day, 3.0);
            let in_week = arithmetic(graph, "%", &[since_monday, 7.0.into()])?;
            graph.apply(Add, in_week, 1.0)
        }
        _ => {
            let known = "abs(x), floor(x), min(x, y), max(x, y), compress(x, unit), weekday(date), missing(column), \
                         otherwise(column, x), quantile(column, share), one_hot, bands and pieces";
            return Err(format!("there is no function {function} of {} arguments; there are {known}", values.len()));
        }
    })
}

fn label(expression: &Expression) -> String {
    match expression {
        Expression::Number(number) => number.to_string(),
        Expression::Level(name) | Expression::Name(name) => name.clone(),
        Expression::Call(function, arguments) => {
            format!("{function}({})", arguments.iter().map(label).collect::<Vec<_>>().join(", "))
        }
    }
}
