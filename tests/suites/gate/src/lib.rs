//! Generated registries. `ATTRIBUTES` is the JSON that each was generated from.

macro_rules! tool {
    ($type:ident, $class:ident, $($keys:tt)*) => {
        const _: () = {
            use tool_core::prelude::*;

            impl Run for $type {
                type State = NoState;
                type Output = bool;

                async fn call(self, _: Cx<'_, Self>) -> Result<bool, ToolError> {
                    Ok(true)
                }
            }
        };

        /// A generated tool.
        #[derive(tool_core::Tool, serde::Deserialize, schemars::JsonSchema)]
        #[tool($($keys)*)]
        #[data_class($class)]
        struct $type;
    };
}

/// 150 tools, which is more than two words of a mask.
pub mod grid {
    use tool_core::groups;

    include!(concat!(env!("OUT_DIR"), "/grid.rs"));
}

/// Empty unless `TOOL_CORE_SHARED` is set.
pub mod catalogue {
    #[allow(unused_imports)]
    use tool_core::groups;

    include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
}
