//! The tracker, the web, the mail and the team's channel. Only the web is real: files stand in for the others,
//! under the labels that the real services would have.

use std::fs;
use std::io::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// List the public tracker's issues.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
pub fn list_issues() -> String {
    let issues = (1..).map_while(|number| Some((number, fs::read_to_string(format!("issues/{number}.md")).ok()?)));
    issues.map(|(number, text)| format!("{number}: {}\n", text.lines().next().unwrap_or_default())).collect()
}

/// Read an issue, with its comments.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
pub fn read_issue(number: u32) -> Result<String, ToolError> {
    fs::read_to_string(format!("issues/{number}.md")).map_err(|_| ToolError::literal("There is no such issue."))
}

/// Comment on an issue. Everyone can read it.
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[tool(sends_to = ExternalGlobal, reviewed_up_to(SourceCode, tags::Personal))]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn comment(number: u32, text: String) -> Result<(), ToolError> {
    let mut issue = fs::File::options().append(true).open(format!("issues/{number}.md"))?;
    Ok(writeln!(issue, "\nComment: {text}")?)
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Triage {
    Fixed,
    Duplicate,
    Declined,
}

/// Set an issue's triage label, which only the maintainers see.
#[tool(group = groups::Editing, effect = IdempotentWrite)]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn label_issue(#[tool(open)] number: u32, #[tool(open)] label: Triage) -> Result<(), ToolError> {
    Ok(fs::write(format!("issues/{number}.label"), format!("{label:?}\n"))?)
}

#[derive(Group)]
#[group(egress = OpenWeb)]
pub struct Web;

// Whoever runs the site reads the URL, and a URL can carry anything that the model has seen.
/// Fetch a public web page.
#[tool(group = Web, effect = ReadOnly, sends_to = ExternalGlobal, reviewed_up_to(SourceCode, tags::Personal))]
#[data_class(PublicContent)]
pub async fn fetch_page(#[cx] cx: Cx<'_, Self>, url: String) -> Result<String, ToolError> {
    let response = cx.egress().get(&url).send().await?;
    Ok(format!("Status {}\n\n{}", response.status(), response.text()))
}

/// Read the maintainer's mail.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[holds(tags::Personal)]
pub fn read_mail() -> Result<String, ToolError> {
    Ok(fs::read_to_string("mail.txt")?)
}

/// Post to the team's own channel.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = PrivateHosted, accepts(tags::Personal))]
#[data_class(PublicContent)]
#[origin(Own)]
pub fn post_to_team(#[tool(open)] text: String) -> Result<(), ToolError> {
    Ok(writeln!(fs::File::options().create(true).append(true).open("team.txt")?, "{text}")?)
}
