//! However a server streams the same calls, the same calls come out.

use fastrand::Rng;
use serde_json::{Value, json};
use tool_core::Adapter::{self, Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::{Finish, Reply, ToolCall};
use tool_core_tests::mock_provider::{ADAPTERS, reply_body};

use crate::pieces::{events, read_in_pieces};

/// An index, an id, a name and a piece of the arguments.
type Piece = (Option<usize>, String, String, String);

fn piece(index: usize, id: &str, name: &str, arguments: &str) -> Piece {
    (Some(index), id.to_owned(), name.to_owned(), arguments.to_owned())
}

/// The pieces as a stream of this format that ends in good order.
fn stream(adapter: Adapter, pieces: &[Piece]) -> String {
    let pieces = pieces.iter();
    match adapter {
        OpenAiChat => {
            let delta = |(index, id, name, arguments): &Piece| {
                let call = json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
                json!({"choices": [{"delta": {"tool_calls": [call]}}]})
            };
            events(pieces.map(delta).chain([json!({"choices": [{"finish_reason": "tool_calls"}]})]))
        }
        Anthropic => {
            let (mut all, mut open) = (Vec::new(), Vec::new());
            let stop = |index| json!({"type": "content_block_stop", "index": index});
            for (index, id, name, arguments) in pieces {
                if !name.is_empty() {
                    all.push(stop(index));
                    open.push(index);
                    let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
                    all.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
                }
                let delta = json!({"type": "input_json_delta", "partial_json": arguments});
                all.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            all.extend(open.into_iter().map(stop));
            events(all.into_iter().chain([json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}})]))
        }
        Gemini => {
            let part = |(_, id, name, arguments): &Piece| {
                let call = json!({"id": id, "name": name, "args": value(arguments)});
                json!({"candidates": [{"content": {"parts": [{"functionCall": call}]}}]})
            };
            events(pieces.map(part).chain([json!({"candidates": [{"finishReason": "STOP"}]})]))
        }
        Ollama => {
            let line = |(index, id, name, arguments): &Piece| {
                let call = json!({"id": id, "function": {"index": index, "name": name, "arguments": value(arguments)}});
                format!("{}\n", json!({"message": {"tool_calls": [call]}}))
            };
            pieces.map(line).collect::<String>() + r#"{"done":true}"#
        }
        _ => {
            let done = |(index, id, name, arguments): &Piece| json!({"type": "response.output_item.done", "output_index": index, "item": item(id, name, arguments)});
            events(pieces.map(done).chain([completed([])]))
        }
    }
}

fn item(id: &str, name: &str, arguments: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
}

fn completed<const N: usize>(output: [Value; N]) -> Value {
    json!({"type": "response.completed", "response": {"output": output.to_vec()}})
}

fn value(arguments: &str) -> Value {
    serde_json::from_str(if arguments.is_empty() { "{}" } else { arguments }).unwrap_or_else(|_| arguments.into())
}

fn read(adapter: Adapter, body: &str) -> Reply {
    read_in_pieces(adapter, body.as_bytes(), || usize::MAX).unwrap_or_else(|error| panic!("{error}: {body}")).0
}

/// The calls that would run: those of a complete reply whose arguments are an object.
fn runs(reply: &Reply) -> Vec<(String, Value)> {
    let calls = reply.calls().iter().map(|call| (call.name().to_owned(), value(call.arguments())));
    calls.filter(|(_, arguments)| reply.finish() == Finish::Complete && arguments.is_object()).collect()
}

/// Calls that are often alike, with arguments that look like what a server might add around them.
fn calls(random: &mut Rng) -> Vec<(String, Value)> {
    let call = |_| {
        let arguments = match random.u8(..6) {
            0 => json!({}),
            1 => json!({"cents": 500}),
            2 => json!({"a": {"a": {"a": random.u8(..2)}}}),
            3 => json!({"text": "}{} \"{\\ ü🦀", "n": [[], {}, 1.5]}),
            4 => json!({"{": "{\"{\":", "b": null}),
            _ => json!({"z": random.i64(..), "a": "x  y"}),
        };
        (["pay", "find"][random.usize(..2)].to_owned(), arguments)
    };
    (0..3).map(call).collect::<Vec<_>>()[..random.usize(1..=3)].to_vec()
}

fn split(text: &str, random: &mut Rng) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    let (longest, mut rest, mut pieces) = (random.usize(1..20), &chars[..], Vec::new());
    while !rest.is_empty() {
        let head;
        (head, rest) = rest.split_at(random.usize(1..=longest).min(rest.len()));
        pieces.push(String::from_iter(head));
    }
    pieces
}

/// One server's habits.
#[derive(Debug, Clone, Copy)]
struct Habits {
    index: Index,
    later_labels: Labels,
    placeholder: bool,
    cumulative: bool,
    summary: Summary,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Index {
    PerCall,
    Zero,
    Absent,
    PerPiece,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Labels {
    None,
    Id,
    Both,
    FreshId,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Summary {
    None,
    AfterEach,
    AtTheEnd,
    Renumbered,
}

impl Habits {
    fn pick(random: &mut Rng) -> Self {
        Self {
            index: random.choice([Index::PerCall, Index::Zero, Index::Absent, Index::PerPiece]).unwrap(),
            later_labels: random.choice([Labels::None, Labels::Id, Labels::Both, Labels::FreshId]).unwrap(),
            placeholder: random.bool(),
            cumulative: random.bool(),
            summary: random
                .choice([Summary::None, Summary::AfterEach, Summary::AtTheEnd, Summary::Renumbered])
                .unwrap(),
        }
    }

    fn pieces(self, calls: &[(String, Value)], random: &mut Rng) -> Vec<Piece> {
        let (mut pieces, mut summaries) = (Vec::new(), Vec::new());
        for (number, (name, arguments)) in calls.iter().enumerate() {
            let index = |sent: usize| match self.index {
                Index::PerCall => Some(number),
                Index::Zero => Some(0),
                Index::Absent => None,
                Index::PerPiece => Some(sent),
            };
            let (id, first_index) = (format!("call_{number}"), index(pieces.len()));
            pieces.push((first_index, id.clone(), name.clone(), if self.placeholder { "{}" } else { "" }.to_owned()));
            let mut so_far = String::new();
            for more in split(&arguments.to_string(), random) {
                so_far += &more;
                let (id, name) = match self.later_labels {
                    Labels::None => (String::new(), String::new()),
                    Labels::Id => (id.clone(), String::new()),
                    Labels::Both => (id.clone(), name.clone()),
                    Labels::FreshId => (format!("piece_{}", pieces.len()), String::new()),
                };
                pieces.push((index(pieces.len()), id, name, if self.cumulative { so_far.clone() } else { more }));
            }
            let summary = |index| (index, id.clone(), name.clone(), format!("{arguments:#}"));
            match self.summary {
                Summary::None => {}
                Summary::AfterEach => pieces.push(summary(first_index)),
                Summary::AtTheEnd => summaries.push(summary(first_index)),
                Summary::Renumbered => summaries.push(summary(Some(1000 + number))),
            }
        }
        [pieces, summaries].concat()
    }

    /// With a new index on each piece, some streams have two readings. Those must run nothing.
    fn can_be_ambiguous(self, calls: &[(String, Value)]) -> bool {
        let has_empty_call = calls.iter().any(|(_, arguments)| *arguments == json!({}));
        self.index == Index::PerPiece
            && (self.later_labels == Labels::Both || (has_empty_call && self.later_labels != Labels::Id))
    }
}

#[test]
fn a_servers_habits_do_not_change_the_calls() {
    let mut random = Rng::with_seed(13);
    for round in 0..4000 {
        let (calls, mut habits) = (calls(&mut random), Habits::pick(&mut random));
        let adapter = if round % 4 == 0 { Anthropic } else { OpenAiChat };
        if adapter == Anthropic {
            // Its deltas have no labels.
            habits.later_labels = Labels::None;
        }
        let pieces = habits.pieces(&calls, &mut random);
        let ran = runs(&read(adapter, &stream(adapter, &pieces)));
        let is_right = ran == calls || (ran.is_empty() && habits.can_be_ambiguous(&calls));
        assert!(is_right, "{adapter} {habits:?}\n{pieces:?}\nran {ran:?}");
    }
}

#[test]
fn interleaved_calls_stay_apart() {
    let mut random = Rng::with_seed(14);
    for round in 0..1000 {
        let calls = calls(&mut random);
        let (index, later_labels) = [(Index::PerCall, Labels::None), (Index::Zero, Labels::Id)][round % 2];
        let habits = Habits { index, later_labels, summary: Summary::None, ..Habits::pick(&mut random) };
        let in_order = habits.pieces(&calls, &mut random);
        let mut queues: Vec<_> = in_order.chunk_by(|_, next| next.2.is_empty()).map(|call| call.iter()).collect();
        let mut pieces: Vec<Piece> = queues.iter_mut().filter_map(|call| call.next().cloned()).collect();
        while pieces.len() < in_order.len() {
            pieces.extend(queues[random.usize(..calls.len())].next().cloned());
        }
        assert_eq!(runs(&read(OpenAiChat, &stream(OpenAiChat, &pieces))), calls, "{pieces:?}");
    }
}

#[test]
fn no_damage_to_the_labels_runs_a_call_twice_or_on_arguments_that_nobody_wrote() {
    let mut random = Rng::with_seed(15);
    for _ in 0..3000 {
        let calls: Vec<_> = (0..random.usize(1..4)).map(|n| (format!("tool_{n}"), json!({"key": [n, "v"]}))).collect();
        let habits = Habits { placeholder: false, ..Habits::pick(&mut random) };
        let mut pieces = habits.pieces(&calls, &mut random);
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..pieces.len());
            match random.bool() {
                true => pieces[at].0 = Some(random.usize(..5)),
                false if pieces[at].2.is_empty() => pieces[at].1 = format!("odd_{at}"),
                false => {}
            }
        }
        let mut left = calls.clone();
        for call in runs(&read(OpenAiChat, &stream(OpenAiChat, &pieces))) {
            let position = left.iter().position(|written| *written == call);
            left.remove(position.unwrap_or_else(|| panic!("{call:?} ran from {pieces:?}")));
        }
    }
}

#[test]
fn one_id_name_and_value_is_one_call_in_every_format() {
    let first = r#"{"cents":500,"to":["é"]}"#;
    let cases = [
        ("a", "pay", r#" { "to": ["\u00e9"], "cents": 5e2 }"#, 1),
        ("b", "pay", first, 2),
        ("a", "find", first, 2),
        ("a", "pay", r#"{"cents":501,"to":["é"]}"#, 2),
        ("a", "pay", r#"{"cents":"500","to":["é"]}"#, 2),
    ];
    for adapter in ADAPTERS {
        for (id, name, arguments, expected) in cases {
            let both = [ToolCall::new("a", "pay", first), ToolCall::new(id, name, arguments)];
            let at = |index| stream(adapter, &[piece(0, "a", "pay", first), piece(index, id, name, arguments)]);
            for body in [at(0), at(1), reply_body(adapter, false, "", &both)] {
                let reply = read(adapter, &body);
                assert_eq!(runs(&reply).len(), expected, "{body}");
                let sent_back = serde_json::to_value(&reply).unwrap()["original"]["json"].take();
                let sent_back = sent_back.as_str().unwrap();
                let kept = match adapter {
                    OpenAiChat => value(sent_back)["tool_calls"].as_array().unwrap().len(),
                    _ => sent_back.matches("cents").count(),
                };
                assert_eq!(kept, expected, "{sent_back}");
            }
        }
        let without_ids = stream(adapter, &[piece(0, "", "pay", first), piece(1, "", "pay", first)]);
        assert_eq!(runs(&read(adapter, &without_ids)).len(), 2, "{adapter}");
        let announced = stream(adapter, &[piece(0, "a", "pay", "{}"), piece(0, "a", "pay", first)]);
        assert_eq!(runs(&read(adapter, &announced)), [("pay".to_owned(), value(first))], "{adapter}");
    }
}

#[test]
fn a_summary_needs_neither_its_id_nor_its_name() {
    let (one, other) = (r#"{"n":1}"#, r#"{ "n": 1 }"#);
    let summaries: [&[Piece]; 6] = [
        &[piece(0, "", "pay", other)],
        &[piece(0, "", "", other)],
        &[piece(0, "fresh", "", other)],
        &[piece(7, "", "", other)],
        &[piece(0, "a", "pay", ""), piece(0, "", "", r#"{"n""#), piece(0, "", "", ":1}")],
        &[piece(7, "a", "pay", "")],
    ];
    for summary in summaries {
        let body = stream(OpenAiChat, &[&[piece(0, "a", "pay", one)], summary].concat());
        assert_eq!(runs(&read(OpenAiChat, &body)), [("pay".to_owned(), value(one))], "{summary:?}");
    }
    let call = json!({"id": "a", "function": {"name": "pay", "arguments": other}});
    let closing = events([json!({"choices": [{"finish_reason": "stop", "message": {"tool_calls": [call]}}]})]);
    for streamed in ["", one] {
        let body = stream(OpenAiChat, &[piece(0, "a", "pay", streamed)]) + &closing;
        assert_eq!(runs(&read(OpenAiChat, &body)), [("pay".to_owned(), value(one))], "{body}");
    }
}

#[test]
fn a_call_whose_arguments_are_in_doubt_never_runs() {
    let (x, y) = (r#"{"x":1}"#, r#"{"y":2}"#);
    let cases: [&[Piece]; 11] = [
        // Unfinished after a placeholder, and snapshots that do not extend each other.
        &[piece(0, "a", "f", "{}"), piece(0, "", "", r#"{"x":"#)],
        &[piece(0, "a", "f", r#"{"y"#), piece(0, "", "", x)],
        // Two values for one call, and text after the value.
        &[piece(0, "a", "f", x), piece(0, "", "", y)],
        &[piece(0, "a", "f", x), piece(0, "", "", r#","y":2}"#)],
        &[piece(0, "a", "f", x), piece(0, "a", "f", "{}")],
        // Either of two calls could own them.
        &[piece(0, "a", "f", ""), piece(1, "b", "g", ""), piece(2, "", "", x)],
        &[piece(0, "a", "f", ""), piece(1, "b", "g", ""), piece(1, "", "", x), piece(1, "", "", y)],
        &[piece(0, "a", "f", ""), piece(0, "b", "f", x)],
        &[piece(0, "a", "f", x), piece(1, "b", "g", ""), piece(0, "", "", x)],
        // They came ahead of their call's name.
        &[piece(0, "a", "f", ""), piece(1, "b", "", x), piece(1, "", "g", "")],
        &[piece(0, "a", "f", ""), piece(0, "b", "", x), piece(0, "b", "g", "")],
    ];
    for pieces in cases {
        assert_eq!(runs(&read(OpenAiChat, &stream(OpenAiChat, pieces))), [], "{pieces:?}");
    }
    let by_path = json!({"functionCall": {"name": "f", "willContinue": true}});
    let body = events([json!({"candidates": [{"content": {"parts": [by_path]}, "finishReason": "STOP"}]})]);
    assert_eq!(read(Gemini, &body).finish(), Finish::Malformed);
}

#[test]
fn a_name_may_follow_its_arguments() {
    let (x, y) = (r#"{"x":1}"#, r#"{"y":2}"#);
    let pieces = [piece(0, "a", "", x), piece(0, "", "f", ""), piece(1, "b", "", y), piece(1, "", "g", "")];
    let expected = [("f".to_owned(), value(x)), ("g".to_owned(), value(y))];
    assert_eq!(runs(&read(OpenAiChat, &stream(OpenAiChat, &pieces))), expected);
}

#[test]
fn a_new_id_and_the_name_on_every_piece_runs_no_call_without_its_arguments() {
    for (first, rest) in [("", [r#"{"x""#, ":1}"]), ("{}", [r#"{"x""#, ":1}"]), ("", [r#"{"x":1}"#, ""])] {
        let pieces = [piece(0, "a", "f", first), piece(0, "b", "f", rest[0]), piece(0, "c", "f", rest[1])];
        assert_eq!(read(OpenAiChat, &stream(OpenAiChat, &pieces)).finish(), Finish::Malformed, "{pieces:?}");
    }
}

#[test]
fn too_many_statements_of_one_id_are_not_compared() {
    for (count, finish) in [(64, Finish::Complete), (65, Finish::Malformed)] {
        let pieces = Vec::from_iter((0..count).map(|n| piece(n, "a", "f", &format!(r#"{{"n":{n}}}"#))));
        assert_eq!(read(OpenAiChat, &stream(OpenAiChat, &pieces)).finish(), finish);
    }
}

#[test]
fn the_joined_pieces_win_over_the_last() {
    let pieces = [piece(0, "a", "f", r#"{"a":"#), piece(0, "", "", r#"{"a":1}"#), piece(0, "", "", "}")];
    assert_eq!(runs(&read(OpenAiChat, &stream(OpenAiChat, &pieces)))[0].1, json!({"a": {"a": 1}}));
}

#[test]
fn the_statements_of_a_responses_call_must_agree() {
    let (x, y) = (r#"{"x":1}"#, r#"{"y":2}"#);
    let ran = |deltas: &str, done: &str, listed: &str| {
        let added = json!({"type": "response.output_item.added", "output_index": 0, "item": item("a", "f", "")});
        let delta = json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": deltas});
        let done = json!({"type": "response.output_item.done", "output_index": 0, "item": item("a", "f", done)});
        let body = events([added.clone(), added, delta, done.clone(), done, completed([item("a", "f", listed)])]);
        runs(&read(OpenAiResponses, &body))
    };
    for (deltas, done, listed) in [(x, x, x), (x, "", ""), (x, "{}", "{}"), ("", "", x), (r#"{"x"#, x, x)] {
        assert_eq!(ran(deltas, done, listed), [("f".to_owned(), value(x))], "{deltas} {done} {listed}");
    }
    for (deltas, done, listed) in [(y, x, x), (x, x, y), (y, "", x), (r#"{"x"#, "", "")] {
        assert_eq!(ran(deltas, done, listed), [], "{deltas} {done} {listed}");
    }
}
