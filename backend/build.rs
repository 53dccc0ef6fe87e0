fn main() {
    // rust-embed notices changed files, but not new ones.
    println!("cargo::rerun-if-changed=../frontend/dist");
    println!("cargo::rerun-if-changed=starters");
}
