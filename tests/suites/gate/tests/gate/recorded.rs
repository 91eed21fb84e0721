use serde_json::Value;
use tool_core_gate_tests::catalogue::TOOLS;

use crate::setup::{Setup, verdicts};

#[test]
#[ignore = "needs the recorded gate cases under TOOL_CORE_SHARED"]
fn every_recorded_verdict_zone_and_ceiling_matches() {
    let path = std::env::var("TOOL_CORE_SHARED").unwrap() + "/data/gate-cases.jsonl";
    let mut compared = 0;
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let expected: Value = serde_json::from_str(line).unwrap();
        let access = serde_json::from_str::<Setup>(line).unwrap().access(&TOOLS);
        assert_eq!(verdicts(&access), expected["verdicts"], "{line}");
        assert_eq!(access.zone().as_str(), expected["zone"], "{line}");
        assert_eq!(access.zone().ceiling().as_str(), expected["ceiling"], "{line}");
        compared += access.decisions().count();
    }
    assert_eq!(compared, 9600);
}
