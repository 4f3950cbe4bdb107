//! The attribute that runs a conversation test on several protocols.

use proc_macro::TokenStream;

const PROTOCOLS: [(&str, &str); 4] = [
    ("generate_content", "GenerateContent"),
    ("interactions", "Interactions"),
    ("chat_completions", "ChatCompletions"),
    ("messages", "Messages"),
];

/// Makes a test of the function for each protocol, such as `NAME::messages`. Its body is compiled
/// once. `#[scenario(gemini)]` is for Gemini's two protocols, and `#[scenario(others)]` for the rest.
#[proc_macro_attribute]
pub fn scenario(which: TokenStream, function: TokenStream) -> TokenStream {
    let protocols = match &*which.to_string() {
        "" => &PROTOCOLS[..],
        "gemini" => &PROTOCOLS[..2],
        "others" => &PROTOCOLS[2..],
        other => panic!("`{other}` is neither `gemini` nor `others`"),
    };
    let mut tokens = function.clone().into_iter().skip_while(|token| token.to_string() != "fn");
    let name = tokens.nth(1).expect("a scenario is a function");
    let tests = String::from_iter(protocols.iter().map(|(test, protocol)| {
        let protocol = format!("crate::support::Protocol::{protocol}");
        format!("#[test] fn {test}() {{ crate::support::on({protocol}, super::{name}) }}")
    }));
    let module = format!("mod {name} {{ {tests} }}").parse().expect("the module is valid Rust");
    TokenStream::from_iter([function, module])
}
