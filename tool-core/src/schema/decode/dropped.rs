//! Refuses valid arguments of which serde would silently drop a field that an approver is shown.
//!
//! That happens in two ways. An untagged enum is read as its first variant that can be read at all, which ignores the
//! fields of a later one. And a flattened `Option` of a struct becomes `None` if any of that struct is missing or refused.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use super::error::ValueStep;
use super::probe::Read;
use super::reader::{self, Reader, Stumble};
use super::{ArgumentError, expected};
use crate::schema::shape::{Node, Object, Shape, ShapeId, ShapeModel};
use crate::support::json::{self, Json, Kind};

/// The arguments are read again at most this often, or more often while that makes no more than [`MOST_BYTES_REREAD`].
const MOST_REREADS: usize = 64;
const MOST_BYTES_REREAD: usize = 16 << 20;

/// `arguments` is natural JSON of this many `bytes`, which the type has read. `read` is given if it stumbled on the way.
pub(super) fn check(
    model: &ShapeModel,
    arguments: &Json<'_>,
    bytes: usize,
    read: Option<Read>,
) -> Result<(), ArgumentError> {
    let mut walk = VariantWalk { model, readable: HashMap::new(), objects: BTreeMap::new() };
    walk.visit(&model.root, arguments, false)?;
    let Some((read, stumbles)) = read.and_then(|read| Some((read, stumbles_in(read, arguments)?))) else {
        return Ok(());
    };
    let rereads_left = MOST_REREADS.max(MOST_BYTES_REREAD / bytes.max(1));
    let mut trial = VariantTrial { read, arguments, stumbles, rereads_left };
    let mut tried = HashSet::new();
    for ((shape, _), (object, value)) in walk.objects {
        let is_absent = |name: &str| object.field(name).is_some() && value.get(name).is_none();
        let lacking = trial.stumbles.iter().find_map(|stumble| stumble.missing().filter(|name| is_absent(name)));
        for field in object.fields.iter().filter(|field| !field.required && value.get(&field.name).is_some()) {
            // With nothing missing, only the type's own code can have failed, which one object of a shape is tried for.
            let is_first = tried.insert((shape, &field.name));
            if (lacking.is_some() || is_first)
                && let Some(problem) = trial.drops(value, &field.name, &is_absent)?
            {
                return Err(ArgumentError::new(&problem));
            }
        }
    }
    Ok(())
}

/// Follows the arguments into the variants that serde takes.
struct VariantWalk<'a> {
    model: &'a ShapeModel,
    /// Whether serde can read each value as each union, so that nested unions are tried once.
    readable: HashMap<(ShapeId, *const ()), Option<&'a Node>>,
    /// One object for each shape and each choice of its fields.
    objects: BTreeMap<(ShapeId, Vec<bool>), (&'a Object, &'a Json<'a>)>,
}

impl<'a> VariantWalk<'a> {
    fn visit(&mut self, node: &'a Node, value: &'a Json<'a>, in_untagged: bool) -> Result<(), ArgumentError> {
        match (&self.model[node.shape], value) {
            (Shape::Union(union), Json::Array(_) | Json::Object(_)) => match self.branch(node.shape, value) {
                Some(branch) => self.visit(branch, value, in_untagged || !union.tagged),
                None => Ok(()),
            },
            (shape @ (Shape::List(_) | Shape::Tuple(_)), Json::Array(items)) => {
                items.iter().enumerate().try_for_each(|(index, item)| {
                    let visited = item_of(shape, index).map_or(Ok(()), |node| self.visit(node, item, in_untagged));
                    visited.map_err(|refusal| refusal.within(ValueStep::Index(index)))
                })
            }
            (Shape::Object(object), Json::Object(members)) => {
                let sent = object.fields.iter().map(|field| value.get(&field.name).is_some()).collect();
                self.objects.entry((node.shape, sent)).or_insert((object, value));
                members.iter().try_for_each(|(key, member)| {
                    let visited = match member_of(object, key) {
                        Some(node) => self.visit(node, member, in_untagged),
                        None if in_untagged => Err(shadowed(object)),
                        None => Ok(()),
                    };
                    visited.map_err(|refusal| refusal.under(key))
                })
            }
            _ => Ok(()),
        }
    }

    /// The first branch of a union that serde can read the value as.
    fn branch(&mut self, shape: ShapeId, value: &Json<'_>) -> Option<&'a Node> {
        let Shape::Union(union) = &self.model[shape] else { return None };
        let key = (shape, ptr::from_ref(value).cast());
        if let Some(known) = self.readable.get(&key) {
            return *known;
        }
        let branch = union.branches.iter().find(|branch| self.can_read(branch, value));
        self.readable.insert(key, branch);
        branch
    }

    /// serde knows nothing of bounds, and passes over a field that a struct does not have.
    fn can_read(&mut self, node: &Node, value: &Json<'_>) -> bool {
        match (&self.model[node.shape], value) {
            (_, Json::Null) if node.nullable => true,
            (Shape::Union(_), _) => self.branch(node.shape, value).is_some(),
            (Shape::Choice(choices), _) => choices.iter().any(|choice| value.same(&choice.value)),
            (Shape::Integer(rules), Json::Number(text)) => json::whole_number(text)
                .is_some_and(|whole| whole == *text && whole.parse().is_ok_and(|n| rules.fits_its_type(n))),
            (Shape::Text(rules), Json::String(text)) => {
                rules.is_narrower_than_its_type() || rules.admits(text) == Ok(true)
            }
            (Shape::Tuple(members), Json::Array(items)) if members.len() != items.len() => false,
            (shape @ (Shape::List(_) | Shape::Tuple(_)), Json::Array(items)) => items
                .iter()
                .enumerate()
                .all(|(index, item)| item_of(shape, index).is_some_and(|node| self.can_read(node, item))),
            (Shape::Object(object), Json::Object(members)) => {
                object.fields.iter().all(|field| !field.required || value.get(&field.name).is_some())
                    && members.iter().all(|(key, member)| match member_of(object, key) {
                        Some(node) => self.can_read(node, member),
                        None => object.silent_on_rest,
                    })
            }
            _ => value.kind() != Kind::Null && self.model.takes(node.shape, value.kind()),
        }
    }
}

fn item_of(shape: &Shape, index: usize) -> Option<&Node> {
    match shape {
        Shape::List(list) => Some(&list.item),
        Shape::Tuple(members) => members.get(index),
        _ => None,
    }
}

fn member_of<'a>(object: &'a Object, key: &str) -> Option<&'a Node> {
    object.field(key).map(|field| &field.node).or(object.rest.as_ref().map(|rest| &rest.value))
}

fn shadowed(object: &Object) -> ArgumentError {
    let fields = expected::list(object.fields.iter().map(|field| format!("`{}`", field.name)), ", ");
    ArgumentError::new(&format!(
        "the tool would ignore this field, since it reads the value as an earlier alternative, whose fields are [{fields}]"
    ))
}

/// Reads the arguments again with one field given twice. A derived struct stumbles over the second, so where it
/// stumbled anyway and the type went on all the same, that struct was dropped with the field in it.
struct VariantTrial<'a> {
    read: Read,
    arguments: &'a Json<'a>,
    /// Those of the arguments as they are.
    stumbles: Vec<Stumble>,
    rereads_left: usize,
}

impl VariantTrial<'_> {
    /// Why the field `name` of `object` is dropped, if it is.
    fn drops(
        &mut self,
        object: &Json<'_>,
        name: &str,
        is_absent: &dyn Fn(&str) -> bool,
    ) -> Result<Option<String>, ArgumentError> {
        let is_repeat = |stumble: &Stumble| matches!(stumble, Stumble::Repeated(repeated) if *repeated == name);
        let Some(repeated_last) = self.reread(object, name, false)? else { return Ok(None) };
        if repeated_last == self.stumbles {
            // Something failed before the repeat was reached, which then must come first.
            let is_dropped = self.reread(object, name, true)?.is_some_and(|stumbles| stumbles.iter().any(is_repeat));
            return Ok(is_dropped
                .then(|| format!("the tool would ignore `{name}`, since it or a field that goes with it is invalid")));
        }
        let mut changes = self.stumbles.iter().zip(&repeated_last).filter(|(before, after)| before != after);
        Ok(match (changes.next(), changes.next()) {
            (Some((Stumble::Missing(lacking), after)), None)
                if is_repeat(after) && is_absent(lacking) && repeated_last.len() == self.stumbles.len() =>
            {
                Some(format!("the tool would ignore `{name}` without `{lacking}`; send both, or neither"))
            }
            _ => None,
        })
    }

    fn reread(&mut self, object: &Json<'_>, name: &str, first: bool) -> Result<Option<Vec<Stumble>>, ArgumentError> {
        let too_varied = || ArgumentError::new("too many objects differ in which fields they have; send fewer at once");
        self.rereads_left = self.rereads_left.checked_sub(1).ok_or_else(too_varied)?;
        Ok(stumbles_in(self.read, &with_repeat(self.arguments, ptr::from_ref(object).cast(), name, first)))
    }
}

/// `None` unless the type reads the value in the end.
fn stumbles_in(read: Read, value: &Json<'_>) -> Option<Vec<Stumble>> {
    // A changed value is not what the type's author expects, so a panic only means that it is not read.
    let (outcome, stumbles) =
        reader::noting_stumbles(|| catch_unwind(AssertUnwindSafe(|| read(Reader { value, watch: None }))));
    matches!(outcome, Ok(Ok(()))).then_some(stumbles)
}

/// A copy in which the object at `address` has `name` twice: before its other fields if `first`, else again at its end.
fn with_repeat<'a>(value: &'a Json<'a>, address: *const (), name: &'a str, first: bool) -> Json<'a> {
    let copy = |inner| with_repeat(inner, address, name, first);
    match value {
        Json::Array(items) => Json::Array(items.iter().map(copy).collect()),
        Json::Object(members) => {
            let mut members: Vec<_> = members.iter().map(|(key, member)| (key.clone(), copy(member))).collect();
            if ptr::addr_eq(value, address) {
                members.push((name.into(), Json::Null));
                if first {
                    members.sort_by_key(|(key, _)| key != name);
                }
            }
            Json::Object(members)
        }
        scalar => scalar.clone(),
    }
}
