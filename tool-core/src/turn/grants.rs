//! The grants that a run or a thread holds, and the count of what rules and grants have released.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::grant::Grant;
use crate::call::Release;
use crate::conversation::Tally;
use crate::gate::{Access, Actor};
use crate::label::Label;
use crate::support::Timestamp;
use crate::tool::{Effect, ToolInfo};

/// A [`Grant`] that has been given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeldGrant {
    pub(crate) id: u32,
    pub(crate) grant: Grant,
    pub(crate) left: u32,
    pub(crate) given_by: Option<Actor>,
    pub(crate) expires: Timestamp,
    /// The fingerprint that its tool had.
    pub(crate) definition: Option<String>,
}

impl HeldGrant {
    /// The number by which it is revoked. No other grant of its thread ever has it.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// What was granted.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// How many more calls it releases.
    pub fn left(&self) -> u32 {
        self.left
    }

    /// The approver who gave it, unless the application did.
    pub fn given_by(&self) -> Option<&Actor> {
        self.given_by.as_ref()
    }

    /// From when it releases nothing.
    pub fn expires(&self) -> Timestamp {
        self.expires
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grants {
    pub(crate) held: Vec<HeldGrant>,
    /// How many have ever been given, which numbers the next.
    pub(crate) given: u32,
}

impl Grants {
    /// How many a run or a thread can hold, since each step stores them.
    const MOST: usize = 1000;

    /// Adds checked grants, each with its tool's fingerprint. One that is held already is replaced, so that an
    /// application which sends its grants with every message does not pile them up.
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    pub(crate) fn add(
        &mut self,
        grants: Vec<(Grant, Option<String>)>,
        given_by: Option<&Actor>,
        expires: Timestamp,
    ) -> Result<(), String> {
        let is_renewed = |held: &HeldGrant| {
            held.grant.lasts == super::grant::Lasts::Thread && grants.iter().any(|(grant, _)| *grant == held.grant)
        };
        if self.held.iter().filter(|held| !is_renewed(held)).count() + grants.len() > Self::MOST {
            return Err(format!("a run or a thread can hold {} grants at most", Self::MOST));
        }
        self.held.retain(|held| !is_renewed(held));
        for (grant, definition) in grants {
            self.given += 1;
            let given_by = given_by.map(Actor::without_rights);
            self.held.push(HeldGrant { id: self.given, left: grant.times, grant, given_by, expires, definition });
        }
        Ok(())
    }

    fn of<'a>(&'a self, tool: &'a ToolInfo) -> impl Iterator<Item = &'a HeldGrant> {
        self.held.iter().filter(|held| held.grant.tool() == tool.name())
    }

    pub(super) fn has_any_for(&self, tool: &ToolInfo) -> bool {
        self.of(tool).any(|held| held.left > 0)
    }

    /// The release by the first grant that covers a call with these canonical arguments. The error says why the
    /// newest grant for the tool does not, if there is one.
    pub(super) fn covering(
        &self,
        tool: &ToolInfo,
        arguments: &str,
        access: &Access,
        seen: &Label,
    ) -> Result<Release, Option<String>> {
        self.of(tool).next().ok_or(None)?;
        let (arguments, now) = (serde_json::from_str(arguments).map_err(|_| None)?, Timestamp::now());
        let mut near_miss = None;
        for held in self.of(tool) {
            near_miss = Some(match held.grant.covers(&arguments, access, seen) {
                Ok(()) if now >= held.expires => "it has expired".to_owned(),
                Ok(()) if held.left == 0 => "it is used up".to_owned(),
                Ok(()) => return Ok(Release::Grant { id: held.id, given_by: held.given_by.clone() }),
                Err(why) => why,
            });
        }
        Err(near_miss.map(|why| format!("a grant for this tool does not cover the call: {why}")))
    }

    /// Whether `release` has not been revoked.
    pub(super) fn still_allows(&self, release: &Release) -> bool {
        match release {
            Release::Grant { id, .. } => self.held.iter().any(|held| held.id == *id),
            _ => true,
        }
    }

    /// Counts the start of a call that `release` allows.
    pub(super) fn spend(&mut self, release: &Release, effect: Effect, tally: &mut Tally) {
        self.count(release, effect, tally, 1);
    }

    /// Undoes [`spend`](Self::spend).
    pub(crate) fn give_back(&mut self, release: &Release, effect: Effect, tally: &mut Tally) {
        self.count(release, effect, tally, -1);
    }

    fn count(&mut self, release: &Release, effect: Effect, tally: &mut Tally, calls: i32) {
        match release {
            Release::Rule if effect.is_write() => tally.writes = tally.writes.saturating_add_signed(calls),
            Release::Grant { id, .. } => {
                let held = self.held.iter_mut().filter(|held| held.id == *id);
                held.for_each(|held| held.left = held.left.saturating_add_signed(-calls));
            }
            _ => {}
        }
    }

    /// Drops the grants whose tool no longer has the fingerprint that it had.
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    pub(crate) fn drop_changed(&mut self, fingerprint: impl Fn(&str) -> Option<String>) {
        let mut today = BTreeMap::new();
        self.held.retain(|held| {
            let today = today.entry(held.grant.tool().to_owned()).or_insert_with(|| fingerprint(held.grant.tool()));
            held.definition.is_none() || held.definition == *today
        });
    }
}
