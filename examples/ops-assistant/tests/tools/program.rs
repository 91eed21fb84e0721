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

#[cfg(unix)]
#[test]
fn a_command_sets_up_the_site_in_the_data_folder() {
    for (variable, site) in
        [("OPS_ASSISTANT_DATA", ""), ("XDG_DATA_HOME", "ops-assistant"), ("HOME", ".local/share/ops-assistant")]
    {
        let (data, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let read = Command::new(env!("CARGO_BIN_EXE_ops-assistant"))
            .args(["call", "read_page", r#"{"id":7}"#, "--configuration", "cloud"])
            .args(["--policy", concat!(env!("CARGO_MANIFEST_DIR"), "/policy.toml")])
            .current_dir(&elsewhere)
            .env_clear()
            .env(variable, data.path())
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&read.stdout).contains("Spring sale"), "{read:?}");
        assert!(data.path().join(site).join("site.db").exists(), "{variable}");
    }
}
