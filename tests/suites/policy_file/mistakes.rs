use crate::{VERSION_1, lines, load};

fn errors(text: &str) -> Vec<String> {
    lines(load(text).unwrap_err().problems())
}

#[test]
fn every_mistake_is_reported_at_once_with_its_place_and_a_suggestion() {
    let text = r#"enforcement = "enforse"
[tools]
read_pag = true
[groups]
acounts = false
[providers.laptop]
adapter = "olama"
url = "http://localhost:11434"
trust_zone = "locale"
proxi = "http://proxy"
[configurations.support]
provider = "labtop"
model = "qwen3"
fallback = ["support", "suport"]
allowed_groups = ["contents"]
skills = ["triag"]
[skills.triage]
"#;
    let error = load(text).unwrap_err();
    let found: Vec<_> = (error.problems().iter())
        .map(|problem| (problem.line().unwrap(), problem.column().unwrap(), problem.message()))
        .collect();
    assert_eq!(
        found,
        [
            (1, 15, "unknown mode `enforse`; did you mean `enforce`?"),
            (3, 1, "unknown tool `read_pag`; did you mean `read_page`?"),
            (5, 1, "unknown group `acounts`; did you mean `accounts`?"),
            (7, 11, "unknown adapter `olama`; did you mean `ollama`?"),
            (9, 14, "unknown trust zone `locale`; did you mean `local`?"),
            (10, 1, "unknown key `proxi`; did you mean `proxy`?"),
            (12, 12, "unknown provider `labtop`; did you mean `laptop`?"),
            (14, 24, "unknown configuration `suport`; did you mean `support`?"),
            (15, 19, "unknown group `contents`; did you mean `content`?"),
            (16, 11, "unknown skill `triag`; did you mean `triage`?"),
        ]
    );
    assert_eq!(errors(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), errors(text));
}

#[test]
fn columns_count_characters() {
    assert!(
        errors("skills = { 'größe' = { x = 1 } }")[0].starts_with("line 1, column 24: skills.größe.x: unknown key")
    );
}

#[test]
fn a_missing_key_brings_no_further_error() {
    assert_eq!(
        errors("[providers.p]\nurl = 'http://localhost'\n[configurations.c]\nmodel = 'm'"),
        [
            "line 1, column 12: providers.p: `adapter` is missing",
            "line 3, column 17: configurations.c: `provider` is missing"
        ]
    );
}

#[test]
fn an_attempt_to_set_a_class_is_told_that_classes_live_in_code() {
    for attempt in [
        "[tools.get_env]\ndata_class = 'publicContent'",
        "[tools]\nget_env = { class = 'publicContent' }",
        "[tools]\nget_env = 'PublicContent'",
        "[tools.get_env]\neffect = 'readOnly'",
        "[groups.system]\ndefault_class = 'publicContent'",
        "[classes]\nget_env = 'publicContent'",
        "[skills.s]\ndataClass = 'publicContent'",
    ] {
        let errors = errors(attempt);
        assert!(errors.len() == 1 && errors[0].contains("class, group and effect live in code"), "{errors:?}");
    }
}

#[test]
fn a_wrong_value_says_what_is_expected() {
    for (right, wrong, expected) in [
        ("accounts = false", "accounts = 'false'", "expected `true` or `false`, without quotes, found a string"),
        ("[\"cloud\"]", "'cloud'", "expected a list of strings"),
        ("[\"cloud\"]", "[1]", "but it holds a whole number"),
        ("4096", "'4096'", "a whole number, without quotes, found a string"),
        ("[tables]", "[upstreams.a]\ncommand = ['npx']\nargs = ['-y']\n[tables]", "follow the program in `command`"),
        ("[tables]", "[upstreams.a]\ncommand = ['npx']\nenv = { A = 'b' }\n[tables]", "LEVEL=warn"),
        ("[tables]", "[upstreams.a]\ncommand = [\"C:\\tools\\node.exe\"]\n[tables]", "path in single quotes"),
        ("[tables]", "[upstreams.a]\ncommand = [\"C:\\Users\\node.exe\"]\n[tables]", "path in single quotes"),
        ("4096", "0", "from 1 to 4294967295"),
        ("4096", "4294967296", "from 1 to 4294967295"),
        ("\"qwen3\"", "' '", "must not be empty"),
        ("http://localhost:11434", "localhost:11434", "starts with http:// or https://"),
        ("http://localhost:11434", "http://localhost:114340", "invalid port number"),
        ("0.2", "nan", "JSON has no `nan`"),
        ("temperature", "tools", "`tools` is written by the loop"),
        ("[tables]", "[[tables]]", "double brackets"),
        ("[tables]", "[tables]\nenforcement = 'observe'", "belongs at the top of the file"),
        ("\"local\"", "local", "invalid TOML"),
        ("\"local\"", "“local”", "straight quotes"),
        ("\"enforce\"", "''", "expected one of `enforce`, `observe`"),
        ("# Every key", "```toml\n# Every key", "remove the Markdown fence"),
        ("\n", "\r", "LF or CRLF line ends"),
        ("version = 1", "version = 2\nnovelty = true", "reads version 1 of the policy file, not version 2"),
    ] {
        let errors = errors(&VERSION_1.replace(right, wrong));
        assert!(errors.len() == 1 && errors[0].contains(expected), "{wrong}: {errors:?}");
    }
    assert!(load(&VERSION_1.replace("4096", "4294967295")).is_ok());
}

#[test]
fn an_error_never_repeats_a_credential() {
    for wrong in ["api_key = 'sk-hunter2'", "api_key_env = 'sk-hunter2'", "api_key_env = sk-hunter2", "x = 'sk-hunter2"]
    {
        let error = load(&VERSION_1.replace("api_key_env = \"VENDOR_API_KEY\"", wrong)).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
    let error = load(&VERSION_1.replace("https://llm", "ftp://me:hunter2@llm")).unwrap_err();
    assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
}

#[test]
fn thirty_thousand_mistakes_on_one_line_are_all_placed() {
    let entries = (0..30_000).map(|n| format!("c{n} = {{ provider = 'p', model = 'm', fallback = ['d{n}'] }}"));
    let text = format!(
        "providers.p = {{ adapter = 'ollama', url = 'http://localhost' }}\nconfigurations = {{ {} }}",
        entries.collect::<Vec<_>>().join(", ")
    );
    let error = load(&text).unwrap_err();
    let last = error.problems().last().unwrap();
    assert_eq!(error.problems().len(), 30_000);
    assert_eq!((last.line(), last.column()), (Some(2), text.lines().last().unwrap().find("'d29999'").map(|at| at + 1)));
}
