/// Implements `Run` for a tool whose state is the `App` in scope.
#[macro_export]
macro_rules! body {
    ($tool:ident -> $output:ty, |$this:pat_param, $cx:pat_param| $body:expr $(, $more:item)?) => {
        impl Run for $tool {
            type State = App;
            type Output = $output;

            async fn call(self, $cx: Cx<'_, Self>) -> Result<$output, ToolError> {
                let $this = self;
                $body
            }
        }

        $(impl $tool { $more })?
    };
}
