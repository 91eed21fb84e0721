use schemars::JsonSchema;
use serde::Serialize;
use tool_core::prelude::*;

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(SystemDiagnostics)]
pub struct Probe {
    /// Where the request ended, after any redirects.
    url: String,
    status: u16,
    content_type: Option<String>,
}

/// Check how a page of one of our own sites answers.
#[tool_core::tool(group = groups::System, effect = ReadOnly, admin)]
#[data_class(SystemDiagnostics)]
#[origin(ThirdParty)]
pub async fn probe_url(
    #[cx] cx: Cx<'_, Self>,
    /// A full URL, or a path such as `/contact` on the main site.
    url: String,
) -> Result<Probe, ToolError> {
    // The group `System` may reach the policy's `own_sites`, and this client reaches nothing else.
    let egress = cx.egress();
    let url = match egress.destinations().first() {
        Some(main_site) if url.starts_with('/') => format!("{main_site}{url}"),
        _ => url,
    };
    // Why a probe failed is a diagnostic too, so the model may read it.
    let response = egress
        .head(&url)
        .send()
        .await
        .map_err(|error| ToolError::for_model(format!("The probe failed: {error}.")).with_cause(error))?;
    Ok(Probe {
        url: response.url().to_owned(),
        status: response.status(),
        content_type: response.header("content-type").map(str::to_owned),
    })
}
