//! Types that contain themselves. Everything else is written in place.

use super::profile::Recursion;
use super::{Renderer, SchemaDraft};
use crate::schema::shape::{Node, Shape, ShapeId};
use crate::support::json::Json;

impl<'a> Renderer<'a> {
    fn recursion(&self) -> Recursion {
        match self.profile.recursion {
            Recursion::OptionalReference if self.model.has_required_cycle => Recursion::Outline,
            Recursion::OptionalReference => Recursion::BareReference,
            other => other,
        }
    }

    fn name_of(&self, id: ShapeId) -> Option<&'a str> {
        let named = self.model.recursive.iter().find(|(shape, _)| *shape == id);
        named.map(|(_, name)| name.as_str())
    }

    /// Notes where a shape first is. If it was met before, gives that place instead.
    fn meet(&mut self, id: ShapeId) -> Option<String> {
        let earlier = self.met.iter().find(|(shape, _)| *shape == id);
        let earlier = earlier.map(|(_, path)| path.trim_start_matches('.').to_owned());
        if earlier.is_none() {
            self.met.push((id, self.path.clone()));
        }
        earlier
    }

    /// The root is always written in place, so an outline can point back to it.
    pub(super) fn enter_root(&mut self) {
        if self.recursion() == Recursion::Outline {
            self.meet(self.model.root.shape);
        }
    }

    /// What stands for a recursive shape, or `None` if it is to be written in place.
    pub(super) fn recur(&mut self, id: ShapeId) -> Option<SchemaDraft> {
        let name = self.name_of(id)?;
        let earlier = self.meet(id);
        let mut draft = SchemaDraft::default();
        match self.recursion() {
            Recursion::Refused => {
                self.cannot_express("a recursive type");
                return Some(draft);
            }
            Recursion::Outline => {
                let place = match (earlier?.as_str(), &self.model.wrapper) {
                    ("", None) => "the arguments as a whole".to_owned(),
                    ("", Some(wrapper)) => format!("`{wrapper}`"),
                    (path, _) => format!("`{path}`"),
                };
                draft = self.bare_type(id);
                let note = format!("Has the same shape as {place}.");
                self.describe(&mut draft, "the recursion", note);
                return Some(draft);
            }
            // Clients that do not follow references send a value without a type as a string.
            Recursion::Reference => draft = self.bare_type(id),
            Recursion::BareReference | Recursion::OptionalReference => {}
        }
        draft.set("$ref", Json::from(format!("#/$defs/{name}")));
        Some(draft)
    }

    fn bare_type(&self, id: ShapeId) -> SchemaDraft {
        let is_object = |id: ShapeId| matches!(self.model[id], Shape::Object(_));
        match &self.model[id] {
            Shape::Object(_) => SchemaDraft::typed("object"),
            Shape::Union(union) if union.branches.iter().all(|b| is_object(b.shape)) => SchemaDraft::typed("object"),
            _ => SchemaDraft::default(),
        }
    }

    pub(super) fn keep_reference_bare(&self, draft: &mut SchemaDraft, node: &Node) {
        let has_company = draft.members.len() > 1 || !draft.notes.is_empty() || !node.description.is_empty();
        if has_company && draft.has("$ref") && self.recursion() == Recursion::BareReference {
            draft.enclose_reference();
        }
    }

    /// Adds `$defs` for the references written so far, and for those that they hold in turn.
    pub(super) fn define(&mut self, root: &mut SchemaDraft) {
        if matches!(self.recursion(), Recursion::Outline | Recursion::Refused) {
            return;
        }
        // One definition serves every place that refers to it, contested or not.
        self.contested = self.model.has_contested_union();
        let mut definitions = Vec::new();
        while let Some((id, path)) = self.met.get(definitions.len()).cloned() {
            self.path = path;
            let name = self.name_of(id).unwrap_or_default();
            definitions.push((name, self.shape(id).finish("")));
        }
        if !definitions.is_empty() {
            root.set("$defs", Json::object(definitions));
        }
    }
}
