//! Writes the large registries as source, since tools only exist at compile time.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let types: Vec<String> = (0..500).map(|number| format!("Search{number:03}")).collect();
    let (few, many) = (types[..50].join(", "), types.join(", "));
    let source = format!(
        "tools!({many});\nregistry! {{ pub FEW for (): [{few}] }}\nregistry! {{ pub MANY for (): [{many}] }}\n"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("registries.rs"), source)?)
}
