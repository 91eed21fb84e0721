use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::EgressErrorKind;
use tool_core::prelude::*;

#[derive(Serialize, JsonSchema, Classified)]
#[serde(tag = "status", rename_all = "camelCase")]
#[data_class(PublicContent)]
pub enum Search {
    Done {
        articles: Vec<Article>,
    },
    /// There is no search service to ask.
    Unavailable,
}

#[derive(Serialize, Deserialize, JsonSchema, Classified)]
#[data_class(PublicContent)]
pub struct Article {
    title: String,
    url: String,
}

#[derive(Deserialize)]
struct SolrReply {
    response: SolrDocuments,
}

#[derive(Deserialize)]
struct SolrDocuments {
    docs: Vec<Article>,
}

/// Search the public product manual. Gives the five best articles.
#[tool_core::tool(group = groups::Rag, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(ThirdParty)]
pub async fn search_manual(
    #[cx] cx: Cx<'_, Self>,
    /// A few keywords.
    #[schemars(length(min = 1))]
    query: String,
) -> Result<Search, ToolError> {
    let egress = cx.egress();
    let mut refusal = None;
    for endpoint in egress.destinations() {
        // An endpoint may not be trusted with what the conversation holds. Another one may be.
        if let Err(error) = egress.check(&endpoint) {
            refusal = Some(error);
            continue;
        }
        let request = egress
            .get(&format!("{endpoint}/solr/manual/select"))
            // Solr's `dismax` parser reads plain keywords, so a model cannot write a query of its own.
            .query("defType", "dismax")
            .query("q", &query)
            .query("fl", "title,url")
            .query("rows", "5");
        // Errors name internal hosts, which are above this tool's class. `?` keeps them from the model.
        let response = match request.send().await {
            Err(error) if error.kind() == EgressErrorKind::Denied => continue,
            sent => sent?,
        };
        if !response.is_success() {
            return Err(ToolError::new(format!("{endpoint} answered with status {}", response.status())));
        }
        return Ok(Search::Done { articles: response.json::<SolrReply>()?.response.docs });
    }
    refusal.map_or(Ok(Search::Unavailable), |error| Err(ToolError::new(error)))
}
