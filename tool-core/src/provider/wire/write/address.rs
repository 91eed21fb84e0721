//! A request's URL and headers.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Request;
use crate::schema::Adapter;

const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');

impl Request<'_> {
    /// Where to send it. Follow no redirect from there.
    pub fn url(&self) -> String {
        let (base, base_query) = split_query(self.0.provider.url());
        let base = base.trim_end_matches('/');
        let adapter = self.0.provider.adapter();
        // A base URL may already end in the version that the provider's SDK would add.
        let versioned = |version| base.ends_with(version) || base.ends_with("/v1");
        let (path, path_query) = split_query(self.0.provider.path.as_deref().unwrap_or(match adapter {
            Adapter::OpenAiChat => "chat/completions",
            Adapter::OpenAiResponses => "responses",
            Adapter::Anthropic if versioned("/v1") => "messages",
            Adapter::Anthropic => "v1/messages",
            Adapter::Gemini if versioned("/v1beta") => "models/{model}:{method}",
            Adapter::Gemini => "v1beta/models/{model}:{method}",
            Adapter::Ollama => "api/chat",
        }));
        let (method, method_query) = match (adapter, self.0.streamed) {
            (Adapter::Gemini, true) => ("streamGenerateContent", "alt=sse"),
            (Adapter::Gemini, false) => ("generateContent", ""),
            (_, true) => ("streamRawPredict", ""),
            (_, false) => ("rawPredict", ""),
        };
        // The slash is always ours, so that a path can never lengthen the host.
        let mut url = format!("{base}/{}", path.trim_start_matches('/'));
        if path.contains('{') {
            let model = utf8_percent_encode(self.0.configuration.model().trim_start_matches("models/"), PATH_SEGMENT);
            url = url.replace("{method}", method).replace("{model}", &model.to_string());
        }
        let queries = [base_query, path_query, method_query].into_iter().filter(|query| !query.is_empty());
        for (position, query) in queries.enumerate() {
            url.push(if position == 0 { '?' } else { '&' });
            url.push_str(query);
        }
        url
    }

    /// Its headers, with `key` in the one where the provider looks for it.
    pub fn headers(&self, key: Option<&str>) -> Vec<(String, String)> {
        let mut headers = vec![("content-type".to_owned(), "application/json".to_owned())];
        let mut set = |name: &str, value: String| {
            headers.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(name));
            headers.push((name.to_owned(), value));
        };
        if self.0.provider.adapter() == Adapter::Anthropic {
            set("anthropic-version", "2023-06-01".to_owned());
        }
        self.0.provider.headers.iter().for_each(|(name, value)| set(name, value.clone()));
        self.0.run_headers.iter().for_each(|(name, value)| set(name, value.clone()));
        if let Some(key) = key {
            let name = match (&self.0.provider.key_header, self.0.provider.adapter()) {
                (Some(name), _) => name.as_str(),
                (None, Adapter::Anthropic) => "x-api-key",
                (None, Adapter::Gemini) => "x-goog-api-key",
                (None, Adapter::OpenAiChat | Adapter::OpenAiResponses | Adapter::Ollama) => "authorization",
            };
            set(name, if name == "authorization" { format!("Bearer {key}") } else { key.to_owned() });
        }
        headers
    }
}

fn split_query(url: &str) -> (&str, &str) {
    url.split_once('?').unwrap_or((url, ""))
}
