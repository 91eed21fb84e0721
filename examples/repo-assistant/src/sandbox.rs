//! The tool that runs code which the model has edited.

use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tool_core::prelude::*;

/// Bubblewrap's options: no network, no variables, and no files but the system's programs and the repository,
/// which cannot be changed. They are what makes the labels below true.
const SANDBOX: &str = "--unshare-all --cap-drop ALL --die-with-parent --new-session \
    --clearenv --setenv PATH /usr/bin:/bin \
    --ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 \
    --dev /dev --tmpfs /tmp --ro-bind repo /repo --chdir /repo";

const OUTPUT_BYTES: u64 = 1 << 20;

/// Run the repository's `test.sh`, with no network.
#[tool(group = groups::Code, effect = ReadOnly, approval, timeout = "5m")]
#[data_class(SourceCode)]
pub async fn run_tests() -> Result<String, ToolError> {
    let mut command = Command::new("bwrap");
    command.args(SANDBOX.split_whitespace()).args(["sh", "-c", "sh test.sh 2>&1; echo \"exit code $?\""]);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut output = Vec::new();
    child.stdout.take().ok_or("there is no pipe")?.take(OUTPUT_BYTES).read_to_end(&mut output).await?;
    if output.is_empty() {
        return Err(ToolError::literal("The sandbox did not start, so no test ran."));
    }
    Ok(String::from_utf8_lossy(&output).into_owned())
}
