use std::process::Command;

#[test]
fn the_tour_is_the_same_anywhere_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let tour = Command::new(env!("CARGO_BIN_EXE_ops-assistant"))
        .current_dir(&folder)
        .envs(["HOME", "OPS_ASSISTANT_DATA", "TMPDIR"].map(|name| (name, folder.path())))
        .output()
        .unwrap();
    assert!(tour.status.success(), "{tour:?}");
    assert_eq!(String::from_utf8(tour.stdout).unwrap(), include_str!("tour.txt"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
