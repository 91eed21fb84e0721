//! Limits on a request and on a strict schema, at each limit and just past it.

use std::borrow::Cow;
use std::cell::RefCell;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, json};
use tool_core::prelude::*;
use tool_core::{Actor, Caller, ChangeKind, Declarations, Dialect, Gate, Policy, TooManyTools};

use crate::corpus;
use crate::harness::{entries, input_schema, is_strict};
use crate::rules::anthropic_cost;

thread_local! {
    /// The schema of every tool below, so that a test can make one of any size.
    static SCHEMA: RefCell<Schema> = RefCell::default();
}

macro_rules! numbered_tools {
    ($($name:ident)*) => {
        $(
            /// Is only ever declared.
            #[derive(Tool)]
            #[tool(group = groups::Rag, effect = ReadOnly)]
            #[data_class(PublicContent)]
            struct $name;

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
                    Err(de::Error::custom("not for calling"))
                }
            }

            impl JsonSchema for $name {
                fn schema_name() -> Cow<'static, str> {
                    "Numbered".into()
                }

                fn json_schema(_: &mut SchemaGenerator) -> Schema {
                    current_schema()
                }
            }

            impl Run for $name {
                type State = NoState;
                type Output = ();

                fn call(self, _: Cx<'_, Self>) -> impl Future<Output = Result<(), ToolError>> {
                    std::future::ready(Ok(()))
                }
            }
        )*
        registry! { TOOLS for (): [$($name),*] }
    };
}

fn current_schema() -> Schema {
    SCHEMA.with_borrow(Schema::clone)
}

numbered_tools! {
    T0 T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11 T12 T13 T14 T15 T16 T17 T18 T19 T20 T21 T22
    T23 T24 T25 T26 T27 T28 T29 T30 T31 T32 T33 T34 T35 T36 T37 T38 T39 T40 T41 T42 T43 T44 T45
    T46 T47 T48 T49 T50 T51 T52 T53 T54 T55 T56 T57 T58 T59 T60 T61 T62 T63 T64 T65 T66 T67 T68
    T69 T70 T71 T72 T73 T74 T75 T76 T77 T78 T79 T80 T81 T82 T83 T84 T85 T86 T87 T88 T89 T90 T91
    T92 T93 T94 T95 T96 T97 T98 T99 T100 T101 T102 T103 T104 T105 T106 T107 T108 T109 T110 T111 T112 T113 T114
    T115 T116 T117 T118 T119 T120 T121 T122 T123 T124 T125 T126 T127 T128 T129 T130 T131 T132 T133 T134 T135 T136 T137
    T138 T139 T140 T141 T142 T143 T144 T145 T146 T147 T148 T149 T150 T151 T152 T153 T154 T155 T156 T157 T158 T159 T160
    T161 T162 T163 T164 T165 T166 T167 T168 T169 T170 T171 T172 T173 T174 T175 T176 T177 T178 T179 T180 T181 T182 T183
    T184 T185 T186 T187 T188 T189 T190 T191 T192 T193 T194 T195 T196 T197 T198 T199 T200 T201 T202 T203 T204 T205 T206
    T207 T208 T209 T210 T211 T212 T213 T214 T215 T216 T217 T218 T219 T220 T221 T222 T223 T224 T225 T226 T227 T228 T229
    T230 T231 T232 T233 T234 T235 T236 T237 T238 T239 T240 T241 T242 T243 T244 T245 T246 T247 T248 T249 T250 T251 T252
    T253 T254 T255 T256 T257 T258 T259 T260 T261 T262 T263 T264 T265 T266 T267 T268 T269 T270 T271 T272 T273 T274 T275
    T276 T277 T278 T279 T280 T281 T282 T283 T284 T285 T286 T287 T288 T289 T290 T291 T292 T293 T294 T295 T296 T297 T298
    T299 T300 T301 T302 T303 T304 T305 T306 T307 T308 T309 T310 T311 T312 T313 T314 T315 T316 T317 T318 T319 T320 T321
    T322 T323 T324 T325 T326 T327 T328 T329 T330 T331 T332 T333 T334 T335 T336 T337 T338 T339 T340 T341 T342 T343 T344
    T345 T346 T347 T348 T349 T350 T351 T352 T353 T354 T355 T356 T357 T358 T359 T360 T361 T362 T363 T364 T365 T366 T367
    T368 T369 T370 T371 T372 T373 T374 T375 T376 T377 T378 T379 T380 T381 T382 T383 T384 T385 T386 T387 T388 T389 T390
    T391 T392 T393 T394 T395 T396 T397 T398 T399 T400 T401 T402 T403 T404 T405 T406 T407 T408 T409 T410 T411 T412 T413
    T414 T415 T416 T417 T418 T419 T420 T421 T422 T423 T424 T425 T426 T427 T428 T429 T430 T431 T432 T433 T434 T435 T436
    T437 T438 T439 T440 T441 T442 T443 T444 T445 T446 T447 T448 T449 T450 T451 T452 T453 T454 T455 T456 T457 T458 T459
    T460 T461 T462 T463 T464 T465 T466 T467 T468 T469 T470 T471 T472 T473 T474 T475 T476 T477 T478 T479 T480 T481 T482
    T483 T484 T485 T486 T487 T488 T489 T490 T491 T492 T493 T494 T495 T496 T497 T498 T499 T500 T501 T502 T503 T504 T505
    T506 T507 T508 T509 T510 T511 T512
}

fn declare(count: usize, schema: Value, dialect: Dialect) -> Result<Declarations, TooManyTools> {
    SCHEMA.set(schema.try_into().unwrap());
    let names = TOOLS.tools().iter().take(count).map(|tool| tool.name());
    let gate = Gate::new(&TOOLS, (), Policy::new()).unwrap();
    gate.access(Caller::new(Actor::anonymous()).with_tools(names)).unwrap().declarations(dialect)
}

fn object(count: usize, property: Value, required: bool) -> Value {
    let properties: Map<_, _> = (0..count).map(|index| (format!("p{index}"), property.clone())).collect();
    let required = Vec::from_iter(properties.keys().filter(|_| required));
    json!({"type": "object", "properties": properties, "required": required})
}

fn flags(count: usize, required: bool) -> Value {
    object(count, json!({"type": "boolean"}), required)
}

fn unions(count: usize) -> Value {
    object(count, json!({"type": ["boolean", "null"]}), true)
}

/// How many of the tools are strict, and why the first that is not fell back.
fn strictness(count: usize, schema: Value, dialect: Dialect) -> (usize, String) {
    let declarations = declare(count, schema, dialect).unwrap();
    let entries = entries(&declarations);
    assert_eq!(entries.len(), count);
    let fallback = declarations.changes().into_iter().find(|change| change.kind() == ChangeKind::FellBack);
    (entries.iter().take_while(|entry| is_strict(entry)).count(), fallback.map(|c| c.to_string()).unwrap_or_default())
}

#[test]
fn too_many_tools_is_an_error_that_says_how_to_narrow() {
    for (dialect, limit) in [(Dialect::OpenAiChat, 128), (Dialect::OpenAiChatStrict, 128), (Dialect::Gemini, 512)] {
        assert_eq!(entries(&declare(limit, flags(0, true), dialect).unwrap()).len(), limit);
        let error = declare(limit + 1, flags(0, true), dialect).unwrap_err();
        assert_eq!((error.offered(), error.limit()), (limit + 1, limit));
        assert!(error.to_string().contains("allowed_groups"));
    }
    assert_eq!(declare(513, flags(0, true), Dialect::AnthropicStrict).unwrap().len(), 513);
}

#[cfg(feature = "runtime")]
#[tokio::test]
async fn too_many_tools_do_not_stop_a_run() {
    use tool_core::request::ToolChoice;
    use tool_core::{Adapter, Agent, Configuration, Provider, testing::ScriptedModel};

    SCHEMA.set(flags(0, true).try_into().unwrap());
    let policy = Policy::new()
        .with_provider("scripted", Provider::new(Adapter::OpenAiChat, "http://127.0.0.1"))
        .with_configuration("all", Configuration::new("scripted", "model"));
    let model = ScriptedModel::new().then_say("Hello.").then_say("Hello.");
    let agent = Agent::new(Gate::new(&TOOLS, (), policy).unwrap(), model.clone());
    let run = || agent.run(Caller::default().with_configuration("all"), "Hello.");

    assert_eq!(run().await.unwrap().answer(), Some("Hello."));
    assert_eq!(run().with_tool_choice(ToolChoice::None).await.unwrap().answer(), Some("Hello."));
    let declared =
        model.requests().into_iter().map(|request| serde_json::from_str::<Vec<Value>>(&request.tools).unwrap().len());
    assert_eq!(Vec::from_iter(declared), [125, 0]);
}

#[test]
fn no_tools_is_an_empty_array() {
    for &dialect in Dialect::ALL {
        let declarations = declare(0, flags(0, true), dialect).unwrap();
        assert!(declarations.is_empty());
        assert_eq!(declarations.json(), "[]");
    }
}

#[test]
fn tools_past_an_anthropic_budget_are_not_strict() {
    let past = |count, schema| strictness(count, schema, Dialect::AnthropicStrict);
    let request = "not strict: the request would have more than";
    assert_eq!(past(21, flags(1, true)), (20, format!("t20: {request} 20 strict tools")));
    assert_eq!(past(3, flags(12, false)), (2, format!("t2: {request} 24 optional properties")));
    assert_eq!(past(5, flags(5, false)), (4, format!("t4: {request} 24 optional properties")));
    assert_eq!(past(17, unions(1)), (16, format!("t16: {request} 16 unions")));
    assert_eq!(past(2, unions(8)), (2, String::new()));

    let tool = "t0: not strict: strict mode cannot hold more than";
    assert_eq!(past(1, flags(13, false)), (0, format!("{tool} 12 optional properties")));
    assert_eq!(past(1, unions(9)), (0, format!("{tool} 8 unions")));
}

#[test]
fn the_whole_corpus_fits_one_anthropic_request() {
    let entries = entries(&corpus::shapes::tools().declarations(Dialect::AnthropicStrict));
    let strict = entries.iter().filter(|entry| is_strict(entry));
    let (optional, unions): (Vec<_>, Vec<_>) = strict.map(|entry| anthropic_cost(input_schema(entry).unwrap())).unzip();
    assert_eq!(optional.len(), 20);
    assert!(optional.iter().sum::<usize>() <= 24 && unions.iter().sum::<usize>() <= 16);
}

#[test]
fn a_schema_past_an_openai_limit_is_not_strict() {
    /// One enum whose values have `characters` between them, under a name of two more.
    fn choice(values: usize, characters: usize) -> Value {
        let width = |index| characters / values + if index == 0 { characters % values } else { 0 };
        let values = Vec::from_iter((0..values).map(|index| format!("{index:0width$}", width = width(index))));
        object(1, json!({"type": "string", "enum": values}), true)
    }
    type Sized = fn(usize) -> Value;
    let limits: [(usize, Sized); 5] = [
        (5_000, |count| flags(count, true)),
        (10, |levels| (1..levels).fold(flags(1, true), |inner, _| object(1, inner, true))),
        (1_000, |values| choice(values, 4 * values)),
        (120_000, |characters| choice(250, characters - 2)),
        (15_000, |characters| choice(251, characters)),
    ];
    for (limit, schema) in limits {
        assert_eq!(strictness(1, schema(limit), Dialect::OpenAiResponsesStrict).0, 1, "{limit}");
        let (strict, reason) = strictness(1, schema(limit + 1), Dialect::OpenAiResponsesStrict);
        assert!(strict == 0 && reason.contains(&format!("more than {limit} ")), "{limit}: {reason}");
    }
}
