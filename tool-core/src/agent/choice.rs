//! Holding a model to a tool choice, which several providers only suggest to it.

use super::Failure;
use crate::conversation::{Reply, ToolChoice};
use crate::gate::Access;
use crate::gate::Offer;
use crate::schema::{Declarations, Dialect};
use crate::support::escape;

impl ToolChoice {
    /// The tools that the choice leaves of those `declared` for `offer`, unless that is all of them.
    pub(super) fn narrow(
        &self,
        offer: &Offer,
        declared: &Declarations,
        dialect: Dialect,
    ) -> Result<Option<Declarations>, Failure> {
        let unmet = |what: &str| Failure::InvalidSetting(format!("the run must call {what}"));
        match self {
            Self::None => Ok(Some(Declarations::none(dialect))),
            Self::Any if declared.is_empty() => Err(unmet("a tool, but none is offered to its caller")),
            Self::Auto | Self::Any => Ok(None),
            Self::One(name) if offer.tools().all(|tool| tool.name() != name) => {
                Err(unmet(&format!("`{}`, which is not offered to its caller", escape::line(name))))
            }
            Self::One(name) => {
                let only = Access::new(offer.access.gate.clone(), offer.access.caller().clone().with_tools([name]));
                match only.declarations(dialect).map_err(Failure::TooManyTools)? {
                    none if none.is_empty() => {
                        Err(unmet(&format!("`{name}`, which cannot be declared; see `Gate::schema_faults`")))
                    }
                    one => Ok(Some(one)),
                }
            }
        }
    }

    /// What to tell a model whose provider will not force a call, if the choice demands one.
    pub(super) fn in_words(&self) -> Option<String> {
        match self {
            Self::Auto | Self::None => None,
            Self::Any => Some("Call one of the tools before you answer.".to_owned()),
            Self::One(name) => Some(format!("Call `{name}` now, and no other tool.")),
        }
    }

    /// What to tell a model whose reply disobeys.
    pub(super) fn objection_to(&self, reply: &Reply) -> Option<String> {
        let calls = reply.calls();
        match self {
            Self::None if !calls.is_empty() => {
                Some("No tool may be called now, so none ran. Answer in text.".to_owned())
            }
            Self::Any if calls.is_empty() => self.in_words(),
            Self::One(name) if calls.is_empty() || calls.iter().any(|call| call.name() != name) => {
                self.in_words().map(|words| format!("Nothing ran. {words}"))
            }
            _ => None,
        }
    }
}
