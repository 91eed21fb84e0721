//! The one normalising pass: flat unions, null as a flag, named cycles and safe property names.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::lower::{MOST_SHAPES, RawShapes, lower};
use super::names::NameRule;
use super::pattern::Pattern;
use super::{Choice, Node, Object, Shape, ShapeId, ShapeModel, Union};
use crate::support::json::Json;

impl ShapeModel {
    /// `wrapper` names the property that holds a root which is not an object.
    pub(crate) fn new(schema: &schemars::Schema, wrapper: &str) -> Self {
        let RawShapes { mut shapes, names, mut root } = lower(&Json::from_schema(schema.as_value()));
        let too_large = shapes.len() > MOST_SHAPES;
        flatten_unions(&mut shapes, &mut root);
        give_safe_names(&mut shapes);
        let recursive = name_cycles(cycles(&shapes, root.shape.0..root.shape.0 + 1, true), &names);
        let mut model = Self {
            has_required_cycle: !cycles(&shapes, 0..shapes.len(), false).is_empty(),
            shapes,
            names,
            recursive,
            root,
            wrapper: None,
            foreign: false,
            fault: None,
            doubt: None,
        };
        let sizes = &mut vec![None; model.shapes.len()];
        model.fault = match too_large || model.written_size(model.root.shape, sizes) > MOST_SHAPES {
            true => Some(format!("its schema has more than {MOST_SHAPES} parts when written out")),
            false => model.shapes.iter().flat_map(patterns).find_map(Pattern::fault),
        };
        model.wrapper = model.wrapper_named(wrapper);
        model
    }

    /// The nodes in a declaration, where every type is written in place except those that contain themselves.
    fn written_size(&self, id: ShapeId, known: &mut [Option<usize>]) -> usize {
        if let Some(size) = known[id.0] {
            return size;
        }
        known[id.0] = Some(1);
        let inner = self[id].inner().into_iter().map(|(shape, _)| self.written_size(shape, known));
        let size = inner.fold(1, usize::saturating_add);
        if self.recursive.iter().all(|(shape, _)| *shape != id) {
            known[id.0] = Some(size);
        }
        size
    }

    /// A name that no variant has as a field, so that wrapped and natural JSON differ.
    fn wrapper_named(&self, name: &str) -> Option<String> {
        let branches = match &self[self.root.shape] {
            Shape::Any | Shape::Null | Shape::Object(_) => return None,
            Shape::Union(union) => union.branches.as_slice(),
            _ => &[],
        };
        Some(unused(name, |name| {
            branches.iter().any(|branch| matches!(&self[branch.shape], Shape::Object(o) if o.field(name).is_some()))
        }))
    }
}

fn patterns(shape: &Shape) -> &[Pattern] {
    match shape {
        Shape::Text(rules) => &rules.patterns,
        Shape::Object(Object { rest: Some(rest), .. }) => rest.key.as_slice(),
        _ => &[],
    }
}

fn unused(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut candidate, mut number) = (name.to_owned(), 1);
    while is_taken(&candidate) {
        number += 1;
        candidate = format!("{name}_{number}");
    }
    candidate
}

/// A union with its nested unions opened up.
struct Flat {
    /// What each use of the union takes on.
    summary: Node,
    union: Union,
    visited: Vec<ShapeId>,
}

impl Flat {
    fn open(&mut self, shapes: &[Shape], node: &Node) {
        match &shapes[node.shape.0] {
            Shape::Null => self.summary.nullable = true,
            Shape::Choice(choices) if choices.is_empty() => {}
            Shape::Union(_) if self.visited.contains(&node.shape) => {}
            Shape::Union(union) => {
                self.visited.push(node.shape);
                absorb(&mut self.summary, node);
                let not_null = |branch: &&Node| !matches!(shapes[branch.shape.0], Shape::Null);
                self.union.tagged &= union.tagged || union.branches.iter().filter(not_null).count() < 2;
                for branch in &union.branches {
                    // An `Untrusted` union covers its own branches, and not those that it is merged with.
                    let untrusted = node.untrusted.clone().or(branch.untrusted.clone());
                    self.open(shapes, &Node { untrusted, ..branch.clone() });
                }
            }
            shape => {
                self.summary.nullable |= matches!(shape, Shape::Any);
                self.union.branches.push(node.clone());
            }
        }
    }

    /// Gathers the unit variants, which schemars lists one by one once any has a doc comment.
    fn fold_choices(&mut self, shapes: &mut Vec<Shape>) {
        let is_choice = |branch: &Node| matches!(shapes[branch.shape.0], Shape::Choice(_));
        let branches = &mut self.union.branches;
        if branches.iter().filter(|branch| is_choice(branch)).count() < 2 {
            return;
        }
        let mut marks = branches.iter().filter(|branch| is_choice(branch)).map(|branch| &branch.untrusted);
        let untrusted = marks.next().filter(|first| marks.all(|other| other == *first)).cloned().flatten();
        let mut folded = Vec::<Choice>::new();
        for branch in branches.extract_if(.., |branch| is_choice(branch)) {
            let Shape::Choice(choices) = &shapes[branch.shape.0] else {
                continue;
            };
            for Choice { value, .. } in choices {
                if folded.iter().all(|choice| choice.value != *value) {
                    folded.push(Choice { value: value.clone(), description: branch.description.clone() });
                }
            }
        }
        branches.insert(0, Node { untrusted, ..Node::of(ShapeId(shapes.len())) });
        shapes.push(Shape::Choice(folded));
    }
}

fn absorb(node: &mut Node, inner: &Node) {
    node.nullable |= inner.nullable;
    node.describe(&inner.description);
    node.unchecked.extend_from_slice(&inner.unchecked);
}

fn flatten_unions(shapes: &mut Vec<Shape>, root: &mut Node) {
    let mut flats = Vec::new();
    for id in (0..shapes.len()).map(ShapeId) {
        if let Shape::Union(_) = shapes[id.0] {
            let mut flat = Flat {
                summary: Node::of(id),
                union: Union { branches: Vec::new(), tagged: true },
                visited: Vec::new(),
            };
            flat.open(shapes, &Node::of(id));
            flat.fold_choices(shapes);
            flats.push((id, flat));
        }
    }

    let mut summaries = vec![None; shapes.len()];
    for (id, flat) in flats {
        let mut summary = flat.summary;
        shapes[id.0] = match flat.union.branches.as_slice() {
            [] if summary.nullable => Shape::Null,
            [] => Shape::Choice(Vec::new()),
            [only] => {
                absorb(&mut summary, only);
                (summary.shape, summary.untrusted) = (only.shape, only.untrusted.clone());
                // Nothing refers to this place once the nodes are updated.
                Shape::Null
            }
            _ => Shape::Union(flat.union),
        };
        summaries[id.0] = Some(summary);
    }

    let takes_null = |shape: &Shape| matches!(shape, Shape::Any | Shape::Null);
    let takes_null: Vec<_> = shapes.iter().map(takes_null).collect();
    for node in shapes.iter_mut().flat_map(Shape::nodes_mut).chain([root]) {
        if let Some(summary) = &summaries[node.shape.0] {
            absorb(node, summary);
            node.shape = summary.shape;
            node.untrusted = node.untrusted.take().or(summary.untrusted.clone());
        }
        node.nullable |= takes_null[node.shape.0];
    }
}

/// Safe names are unique in the whole model, so that none can be another variant's field.
fn give_safe_names(shapes: &mut [Shape]) {
    let (mut fields, mut taken) = (Vec::new(), BTreeSet::new());
    for shape in shapes {
        if let Shape::Object(object) = shape {
            taken.extend(object.fields.iter().map(|field| field.name.clone()));
            fields.extend(&mut object.fields);
        }
    }
    let mut given = BTreeMap::new();
    for field in fields {
        if !NameRule::Identifiers.allows(&field.name) {
            let safe = given.entry(field.name.clone()).or_insert_with(|| {
                let safe = unused(&identifier(&field.name), |name| taken.contains(name));
                taken.insert(safe.clone());
                safe
            });
            field.safe_name = Some(safe.clone());
        }
    }
}

/// Short enough to stay within 64 characters after [`unused`] has numbered it.
fn identifier(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let mut identifier: String = name.chars().map(safe).take(56).collect();
    if !NameRule::Identifiers.allows(&identifier) {
        identifier.insert(0, '_');
    }
    identifier
}

/// Shapes at which a walk meets itself, in order. Every cycle passes through one of them.
fn cycles(shapes: &[Shape], starts: Range<usize>, through_optional: bool) -> Vec<ShapeId> {
    struct Walk<'a> {
        shapes: &'a [Shape],
        through_optional: bool,
        /// For each shape entered, whether the walk is still inside it.
        inside: Vec<Option<bool>>,
        found: Vec<bool>,
    }

    impl Walk<'_> {
        fn visit(&mut self, index: usize) {
            if let Some(inside) = self.inside[index] {
                self.found[index] |= inside;
                return;
            }
            self.inside[index] = Some(true);
            for (next, optional) in self.shapes[index].inner() {
                if self.through_optional || !optional {
                    self.visit(next.0);
                }
            }
            self.inside[index] = Some(false);
        }
    }

    let count = shapes.len();
    let mut walk = Walk { shapes, through_optional, inside: vec![None; count], found: vec![false; count] };
    starts.for_each(|start| walk.visit(start));
    (0..count).filter(|&index| walk.found[index]).map(ShapeId).collect()
}

fn name_cycles(cycles: Vec<ShapeId>, names: &BTreeMap<ShapeId, String>) -> Vec<(ShapeId, String)> {
    let mut named = Vec::<(ShapeId, String)>::new();
    for id in cycles {
        let name = identifier(names.get(&id).map_or("Nested", String::as_str));
        let name = unused(&name, |name| named.iter().any(|(_, taken)| taken == name));
        named.push((id, name));
    }
    named
}
