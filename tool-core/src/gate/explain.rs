//! Denials in words, for the commands and the review page.

use super::{Access, Denial};
use crate::tool::ToolInfo;

impl Access {
    /// Puts a denial in the terms of what an operator would change.
    pub(crate) fn explain(&self, tool: &ToolInfo, denial: Denial) -> String {
        let (policy, group) = (self.policy(), tool.group().name());
        match (denial, tool.permission()) {
            (Denial::Disabled, _) if policy.group_switches.get(group) == Some(&false) => {
                format!("its group `{group}` is switched off in [groups]")
            }
            (Denial::Disabled, _) if policy.tool_switches.contains_key(tool.name()) => {
                "switched off in [tools]".to_owned()
            }
            (Denial::Disabled, _) => "off until it is switched on in [tools]".to_owned(),
            (Denial::NotPermitted, _) if tool.is_admin_only() => "for admins only".to_owned(),
            (Denial::NotPermitted, Some(permission)) => format!("needs the permission `{permission}`"),
            (Denial::OutsideConfiguration, _) => {
                let allowed = self.chain().first().and_then(|own| own.configuration.allowed_groups.as_ref());
                if allowed.is_some_and(|allowed| !allowed.iter().any(|name| name == group)) {
                    format!("its group `{group}` is not in `allowed_groups`")
                } else {
                    "none of the configuration's skills lists it".to_owned()
                }
            }
            (Denial::NotAccepted(tag), _) => {
                match self.chain().iter().find(|route| !route.accepts().iter().any(|accepted| accepted == tag)) {
                    Some(route) if route.reaches_outside() => {
                        format!("holds `{tag}`, and `{}` reaches outside parties", route.name)
                    }
                    Some(route) if route.departure().is_some() => {
                        format!("holds `{tag}`, and `{}` may leave its provider's zone", route.name)
                    }
                    Some(route) => {
                        format!("`{tag}` is not in `accepts` of the provider `{}`", route.configuration.provider())
                    }
                    None => format!("holds `{tag}`, which `--accepts` does not list"),
                }
            }
            _ => denial.to_string(),
        }
    }
}
