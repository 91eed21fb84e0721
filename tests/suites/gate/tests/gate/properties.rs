use fastrand::Rng;
use tool_core::{Enforcement, TrustZone};
use tool_core_gate_tests::grid::{ATTRIBUTES, TOOLS};

use crate::setup::{Attributes, Node, Setup, letter, verdicts};

const CONFIGURATIONS: [&str; 4] = ["main", "b", "c", "d"];

fn some<'a>(rng: &mut Rng, names: impl IntoIterator<Item = &'a str>, percent: u8) -> Vec<String> {
    names.into_iter().filter(|_| rng.u8(..100) < percent).map(str::to_owned).collect()
}

fn tools() -> impl Iterator<Item = &'static str> {
    TOOLS.tools().iter().map(|tool| tool.name())
}

fn groups() -> impl Iterator<Item = &'static str> {
    TOOLS.groups().iter().map(|group| group.name())
}

fn random(rng: &mut Rng) -> Setup {
    let mut node = |name: &str| {
        let trust_zone = TrustZone::ALL.get(rng.usize(..5)).copied();
        (name.to_owned(), Node { trust_zone, fallback: some(rng, CONFIGURATIONS, 20) })
    };
    Setup {
        configurations: CONFIGURATIONS.map(&mut node).into(),
        enforcement: if rng.bool() { Enforcement::Enforce } else { Enforcement::Observe },
        actor: rng.choice(["admin", "user", "anonymous"]).map(str::to_owned),
        permissions: some(rng, ["a", "b"], 50),
        allowed_groups: rng.bool().then(|| some(rng, groups(), 70)),
        skills: (0..rng.usize(..3)).map(|_| rng.bool().then(|| some(rng, tools().chain(["stale"]), 60))).collect(),
        tool_switches: some(rng, tools(), 20).into_iter().map(|name| (name, rng.bool())).collect(),
        group_switches: some(rng, groups(), 25).into_iter().map(|name| (name, rng.bool())).collect(),
        request: (rng.u8(..4) == 0).then(|| some(rng, tools().chain(["invented"]), 70)),
    }
}

fn setups(seed: u64) -> impl Iterator<Item = (Setup, Rng)> {
    let mut rng = Rng::with_seed(seed);
    (0..300).map(move |_| (random(&mut rng), rng.fork()))
}

fn offered(setup: &Setup) -> Vec<&'static str> {
    setup.access(&TOOLS).offered().map(|tool| tool.name()).collect()
}

#[test]
fn the_masks_agree_with_the_naive_conditions() {
    let attributes: Vec<Attributes> = serde_json::from_str(ATTRIBUTES).unwrap();
    assert!(attributes.len() > 128);
    let mut seen = std::collections::BTreeSet::new();
    for (setup, _) in setups(1) {
        let access = setup.access(&TOOLS);
        let expected: String = attributes.iter().map(|tool| setup.naive_verdict(tool)).collect();
        assert_eq!(verdicts(&access), expected, "{setup:?}");
        assert_eq!(attributes.iter().map(|tool| letter(access.decide(&tool.name))).collect::<String>(), expected);
        let passing = tools().zip(expected.chars()).filter(|(_, verdict)| "+o".contains(*verdict));
        assert_eq!(offered(&setup), passing.map(|(name, _)| name).collect::<Vec<_>>(), "{setup:?}");
        seen.extend(expected.chars());
    }
    assert_eq!(String::from_iter(seen), "+acdorz");
}

#[test]
fn tightening_never_offers_more() {
    let mut narrowed = 0;
    for (loose, mut rng) in setups(2) {
        let mut tight = loose.clone();
        let main = tight.configurations.get_mut("main").unwrap();
        match rng.u8(..9) {
            0 => tight.tool_switches.extend(some(&mut rng, tools(), 10).into_iter().map(|name| (name, false))),
            1 => tight.group_switches.extend(some(&mut rng, groups(), 30).into_iter().map(|name| (name, false))),
            2 => tight.enforcement = Enforcement::Enforce,
            3 => main.fallback.extend(some(&mut rng, CONFIGURATIONS, 50)),
            4 => main.trust_zone = main.trust_zone.min(rng.choice(TrustZone::ALL).copied()),
            5 => {
                tight.allowed_groups.get_or_insert_with(|| groups().map(str::to_owned).collect()).retain(|_| rng.bool())
            }
            6 => tight.skills.iter_mut().flatten().for_each(|list| list.retain(|_| rng.bool())),
            7 => tight.request.get_or_insert_with(|| tools().map(str::to_owned).collect()).retain(|_| rng.bool()),
            _ => tight.actor = None,
        }
        let (before, after) = (offered(&loose), offered(&tight));
        assert!(after.iter().all(|tool| before.contains(tool)), "{loose:?}\n{tight:?}");
        narrowed += usize::from(after.len() < before.len());
    }
    assert!(narrowed > 100, "only {narrowed} changes had an effect");
}

#[test]
fn observing_changes_the_fifth_condition_alone() {
    for (setup, _) in setups(3) {
        let under = |enforcement| verdicts(&Setup { enforcement, request: None, ..setup.clone() }.access(&TOOLS));
        assert_eq!(under(Enforcement::Enforce).replace('z', "o"), under(Enforcement::Observe));
    }
}
