use std::sync::Arc;
use std::time::Duration;

use library::{Pages, ReadPage};
use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::testing::{block_on, call};
use tool_core::{DataClass, Effect};

#[test]
fn every_attribute_is_read() {
    /// Drop a page.
    ///
    ///   It is gone for good.
    #[derive(Tool)]
    #[tool(group = groups::Editing, name = "drop-it", effect = Effect::NonIdempotentWrite)]
    #[tool(admin, permission = "pages.drop", disabled, timeout = "2m")]
    #[data_class(DataClass::SourceCode)]
    struct DropPage;

    let info = DropPage::INFO;
    assert_eq!((info.name(), info.description()), ("drop-it", "Drop a page.\n\n  It is gone for good."));
    assert_eq!((info.class(), info.effect()), (DataClass::SourceCode, Effect::NonIdempotentWrite));
    assert_eq!((info.permission(), info.timeout()), (Some("pages.drop"), Some(Duration::from_secs(120))));
    assert!(info.is_admin_only() && info.needs_approval() && !info.is_enabled_by_default());
}

#[test]
fn a_shift_does_not_swallow_the_keys_after_it() {
    /// Dump.
    #[derive(Tool)]
    #[tool(result_bytes = 1 << 20, group = groups::System, needs = Result<u8, u16>, effect = ReadOnly)]
    #[data_class(group)]
    struct Dump;

    assert_eq!(Dump::INFO.result_bytes(), Some(1_048_576));
    assert_eq!(Vec::from_iter(Dump::INFO.needs()), ["Result<u8, u16>"]);
}

#[test]
fn the_defaults_are_a_read_that_is_on() {
    /// Probe.
    #[derive(Tool)]
    #[tool(group = groups::System, effect = ReadOnly)]
    #[data_class(group)]
    struct ProbeURLList;

    let info = ProbeURLList::INFO;
    assert_eq!((info.name(), info.class()), ("probe_url_list", DataClass::SystemDiagnostics));
    assert_eq!((info.effect(), info.permission(), info.timeout()), (Effect::ReadOnly, None, None));
    assert!(!info.is_admin_only() && !info.needs_approval() && info.is_enabled_by_default());
}

#[test]
fn a_name_may_have_64_characters() {
    /// Long.
    #[derive(Tool)]
    #[tool(group = groups::Editing, effect = ReadOnly, approval)]
    #[tool(name = "_123456789012345678901234567890123456789012345678901234567890123")]
    #[data_class(group)]
    struct Long;

    assert_eq!(Long::INFO.name().len(), 64);
    assert!(Long::INFO.needs_approval());
}

#[test]
fn state_is_provided_by_field_pointee_or_trait() {
    trait Clock: Send + Sync {
        fn now(&self) -> u64;
    }

    impl Clock for u64 {
        fn now(&self) -> u64 {
            *self
        }
    }

    /// Tell the time.
    #[derive(Tool, Deserialize, JsonSchema)]
    #[tool(group = groups::System, effect = ReadOnly)]
    #[data_class(PublicContent)]
    #[serde(tag = "action")]
    enum Time {
        In { seconds: u64 },
    }

    impl Run for Time {
        type State = dyn Clock;
        type Output = u64;

        async fn call(self, cx: Cx<'_, Self>) -> Result<u64, ToolError> {
            let Self::In { seconds } = self;
            Ok(cx.state().now() + seconds)
        }
    }

    #[derive(Provide)]
    struct Concrete<C: Clock + 'static> {
        #[provide]
        pages: Arc<Pages>,
        #[provide(dyn Clock)]
        clock: C,
    }

    #[derive(Provide)]
    struct Boxed(#[provide] Box<dyn Clock>);

    let app = || Concrete { pages: Arc::new(Pages("home")), clock: 40 };
    let arguments = r#"{"action": "In", "seconds": 2}"#;
    assert_eq!(block_on(call::<ReadPage>(app(), "{}")).text(), "home");
    assert_eq!(block_on(call::<Time>(app(), arguments)).text(), "42");
    assert_eq!(block_on(call::<Time>(Boxed(Box::new(1)), arguments)).text(), "3");
}
