use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use tool_core::prelude::*;

macro_rules! types {
    ($($item:item)*) => { $(#[derive(Clone, Classified, Serialize, JsonSchema)] $item)* };
}

#[derive(Clone, Serialize, JsonSchema)]
struct Foreign(u64);

types! {
    struct Mail { id: u64, subject: String, body: Untrusted<String> }
    struct Page<T> { items: Vec<T> }
    struct Flat { #[serde(flatten)] mail: Mail }
    struct Keys { counts: BTreeMap<String, u64> }
    struct Bytes { data: Option<Vec<u8>> }
    struct Unknown { id: Foreign }
    enum Written { Plainly(#[serde(serialize_with = "plainly")] Untrusted<String>) }
    #[serde(into = "String")] struct Converted(Untrusted<String>);
    #[origin(Own)] struct Signature { text: String }
    struct Quote { #[origin(ThirdParty)] signature: Signature }
    struct Lowered { #[data_class(PublicContent, lowered_because = "masked", drops_origin_and_tags)] mail: Mail }
}

fn plainly<S: serde::Serializer>(text: &Untrusted<String>, serializer: S) -> Result<S::Ok, S::Error> {
    text.expose().serialize(serializer)
}

impl From<Converted> for String {
    fn from(converted: Converted) -> Self {
        converted.0.into_exposed()
    }
}

macro_rules! returns {
    ($name:ident, $origin:ident, $output:ty) => {
        /// A tool.
        #[tool(group = groups::Content, effect = ReadOnly)]
        #[data_class(SecretAdjacent)]
        #[origin($origin)]
        fn $name() -> Option<$output> {
            None
        }
    };
}

returns!(text, Fields, String); //~ the output holds bare text
returns!(generic, Fields, Page<Flat>); //~ `Page.items` > `Flat.mail` > `Mail.subject` holds bare text
returns!(keys, Fields, Keys); //~ `Keys.counts` holds a map whose keys
returns!(bytes, Fields, (Bytes, Page<u8>)); //~ `Page.items` holds bytes
returns!(unknown, Fields, Unknown); //~ `Unknown.id` holds a type that proves nothing
returns!(unknown_argument, Fields, Page<Foreign>); //~ the output holds a type that proves nothing
returns!(written, Fields, Written); //~ `Written::Plainly.0` is written through
returns!(converted, Fields, Converted); //~ `Converted` is written through
returns!(quote, Fields, Quote); //~ `Quote.signature` is marked `ThirdParty`
returns!(lowered, Fields, Lowered); //~ `Lowered.mail` > `Mail.subject`
returns!(other_crate, Fields, library::Author); //~ `Author.email` holds bare text
returns!(not_own, Own, Untrusted<Foreign>); //~ is Own, but a third party

fn main() {}
