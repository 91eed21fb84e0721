//! Arguments that fit a tool's schema, for tests that call every tool.

use super::ToolSchema;
use super::shape::rules::{Constraint, Count, TextRules};
use super::shape::{Node, Shape, ShapeModel};
use crate::support::json::{Json, OwnedJson};

/// How many values are tried for one sample, and how deeply they nest. These end the search in a recursive type.
const MOST_VALUES: usize = 10_000;
const MOST_DEPTH: usize = 16;

/// The longest text that is made to meet a least length.
const MOST_CHARACTERS: usize = 10_000;

impl ToolSchema {
    /// Plain values for the required arguments. There are none if one is an address, which the tool might contact, or
    /// has bounds that no plain value meets.
    pub(crate) fn sample_arguments(&self) -> Option<String> {
        let model = &self.input.model;
        let sample = Sampler { model, values_left: MOST_VALUES }.value(&model.root, 0)?;
        Some(match &model.wrapper {
            Some(wrapper) => Json::object([(wrapper.as_str(), sample)]).to_string(),
            None => sample.to_string(),
        })
    }
}

struct Sampler<'a> {
    model: &'a ShapeModel,
    values_left: usize,
}

impl Sampler<'_> {
    fn value(&mut self, node: &Node, depth: usize) -> Option<OwnedJson> {
        self.values_left = self.values_left.checked_sub(1)?;
        let value = if depth < MOST_DEPTH { self.shape(&self.model[node.shape], depth + 1) } else { None };
        value.or(node.nullable.then_some(Json::Null))
    }

    fn shape(&mut self, shape: &Shape, depth: usize) -> Option<OwnedJson> {
        match shape {
            Shape::Any if depth == 1 => Some(Json::Object(Vec::new())),
            Shape::Any => Some("example".into()),
            Shape::Null => Some(Json::Null),
            Shape::Bool => Some(Json::Bool(false)),
            Shape::Integer(rules) => {
                let mut candidates = numbers_near(&rules.constraints()).into_iter().map(|number| number as i128);
                candidates.find(|number| rules.admits(*number)).map(Json::number)
            }
            Shape::Number(rules) => {
                numbers_near(&rules.constraints()).into_iter().find(|number| rules.admits(*number)).map(Json::number)
            }
            Shape::Text(rules) => text(rules).map(Json::from),
            Shape::Choice(choices) => choices.first().map(|choice| choice.value.clone()),
            Shape::List(list) => {
                let may_recur = self.model.is_recursive() && list.count.admits(0);
                let length = if may_recur { 0 } else { length_near(list.count, 1) };
                (0..length).map(|_| self.value(&list.item, depth)).collect::<Option<_>>().map(Json::Array)
            }
            Shape::Tuple(nodes) => {
                nodes.iter().map(|node| self.value(node, depth)).collect::<Option<_>>().map(Json::Array)
            }
            Shape::Object(object) => {
                let required = object.fields.iter().filter(|field| field.required);
                let members = required.map(|field| Some((field.name.as_str(), self.value(&field.node, depth)?)));
                members.collect::<Option<Vec<_>>>().map(Json::object)
            }
            Shape::Union(union) => union.branches.iter().find_map(|branch| self.value(branch, depth)),
        }
    }
}

/// One, and then numbers at, beside and between the bounds.
fn numbers_near(constraints: &[Constraint]) -> Vec<f64> {
    let bounds: Vec<f64> = constraints.iter().filter_map(|constraint| constraint.value.as_f64()).collect();
    let mut numbers = vec![1.0];
    for &bound in &bounds {
        numbers.extend([bound, bound + 1.0, bound - 1.0]);
        numbers.extend(bounds.iter().flat_map(|&other| [bound.midpoint(other), (bound / other).ceil() * other]));
    }
    numbers.retain(|number| number.is_finite());
    numbers
}

fn length_near(count: Count, wanted: usize) -> usize {
    if count.admits(wanted) { wanted } else { bounds(&count.constraints()).next().unwrap_or(wanted) }
}

fn bounds(constraints: &[Constraint]) -> impl Iterator<Item = usize> {
    constraints.iter().filter_map(|constraint| usize::try_from(constraint.value.as_i128()?).ok())
}

fn text(rules: &TextRules) -> Option<String> {
    let constraints = rules.constraints();
    let format = constraints.iter().find(|constraint| constraint.keyword == "format");
    let seeds: &[&str] = match format.and_then(|format| format.value.as_str()) {
        Some("date") => &["2030-01-31"],
        Some("time") => &["14:30:00Z"],
        Some("date-time") => &["2030-01-31T14:30:00Z"],
        Some("partial-time") => &["14:30:00"],
        Some("partial-date-time") => &["2030-01-31T14:30:00"],
        Some("duration") => &["PT90S"],
        Some("uuid") => &["00000000-0000-4000-8000-000000000001"],
        Some("email" | "hostname" | "ip" | "ipv4" | "ipv6" | "uri") => &[],
        _ => &["example", "EXAMPLE", "1"],
    };
    let lengths = || bounds(&constraints).filter(|length| *length <= MOST_CHARACTERS);
    let mut candidates = seeds.iter().flat_map(|seed| {
        [seed.len()].into_iter().chain(lengths()).map(|length| seed.chars().cycle().take(length).collect::<String>())
    });
    candidates.find(|text| rules.admits(text) == Ok(true))
}
