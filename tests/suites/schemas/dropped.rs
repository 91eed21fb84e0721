//! Arguments that meet the schema, and of which serde would drop a field without a word.

use serde_json::{Value, json};

types! {
    struct Address { street: String, city: String, floor: Option<u8> }

    struct Card { number: Even, holder: Option<String> }

    #[serde(try_from = "u8")]
    struct Even(u8);

    struct Parcel {
        note: Option<String>,
        #[serde(flatten)]
        address: Option<Address>,
        #[serde(flatten)]
        card: Option<Card>,
    }

    #[serde(untagged)]
    enum Target {
        Strict(Strict),
        Folder { path: String },
        File { path: String, dry_run: bool },
        Small { id: u8 },
        Large { id: u64, force: bool },
        Many { parcels: Vec<Parcel> },
    }

    #[serde(deny_unknown_fields)]
    struct Strict { id: u64 }
}

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, &'static str> {
        number.is_multiple_of(2).then_some(Self(number)).ok_or("odd")
    }
}

echo_tools! {
    Ship => struct Ship { parcels: Vec<Parcel> }
    Move => struct Move { #[serde(flatten)] to: Option<Address> }
    Delete => struct Delete { targets: Vec<Target> }
}

#[track_caller]
fn refused(tool: &str, arguments: Value, words: &str) {
    let refusal = tools().call(tool, &arguments.to_string()).unwrap_err();
    assert!(refusal.contains(words), "{refusal}");
    assert_eq!(tools().shown(tool, &arguments.to_string()), None);
}

#[test]
fn a_part_of_a_flattened_option_is_refused() {
    refused("move", json!({"street": "Elm"}), "ignore `street` without `city`");
    refused("move", json!({"floor": 2}), "ignore `floor` without `street`");
    let whole = json!({"street": "Elm", "city": "Ulm"});
    refused("ship", json!({"parcels": [whole, {}, {"city": "Ulm", "number": 2}]}), "ignore `city` without `street`");
    refused("ship", json!({"parcels": [{"number": 3, "holder": "Ann"}]}), "a field that goes with it is invalid");
    refused("delete", json!({"targets": [{"parcels": [{"holder": "Ann"}]}]}), "ignore `holder` without `number`");
}

#[test]
fn all_or_none_of_a_flattened_option_arrives() {
    let parcels =
        json!([{}, {"note": "a"}, {"street": "Elm", "city": "Ulm"}, {"number": 2, "note": "b"}, {"note": "c"}]);
    for (tool, arguments, at) in [
        ("ship", json!({"parcels": parcels}), "/parcels"),
        ("delete", json!({"targets": [{"parcels": parcels}]}), "/targets/0/parcels"),
    ] {
        let arrived = tools().call(tool, &arguments.to_string()).unwrap();
        let arrived = arrived.pointer(at).unwrap();
        assert_eq!(
            [&arrived[1]["note"], &arrived[2]["city"], &arrived[3]["number"]],
            [&json!("a"), &json!("Ulm"), &json!(2)]
        );
    }
}

#[test]
fn a_later_variant_that_an_earlier_one_would_swallow_is_refused() {
    let ignored = "the tool would ignore this field";
    refused(
        "delete",
        json!({"targets": [{"path": "a"}, {"path": "b", "dry_run": true}]}),
        "`targets[1].dry_run`: the tool",
    );
    refused("delete", json!({"targets": [{"id": "7", "force": true}]}), ignored);

    let distinct = json!({"targets": [{"path": "a"}, {"id": 7}, {"id": 256, "force": true}]});
    assert_eq!(tools().call("delete", &distinct.to_string()), Ok(distinct));
}
