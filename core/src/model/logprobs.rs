//! Reads how likely a model found `yes` against `no`, where its JSON answer has such a word.

use serde_json::Value;

use super::wire::list;

/// The probability of a yes at each `"answer"` in the text that `tokens` spell, in order.
pub(super) fn chances_of_yes(tokens: &[Value]) -> Vec<Option<f64>> {
    let (mut text, mut chances) = (String::new(), Vec::new());
    let mut read = 0;
    for token in tokens {
        text += token["token"].as_str().unwrap_or_default();
        let value = text[read..].split_once("\"answer\"").map(|(_, after)| bare(after));
        if value.is_some_and(|value| !value.is_empty()) {
            chances.push(chance_of_yes(token));
            read = text.len();
        }
    }
    chances
}

fn chance_of_yes(token: &Value) -> Option<f64> {
    let others = list(&token["top_logprobs"]);
    let weight = |word: &str| -> f64 {
        let spells_it =
            |it: &&Value| bare(it["token"].as_str().unwrap_or_default()).eq_ignore_ascii_case(word);
        others.iter().filter(spells_it).filter_map(|it| it["logprob"].as_f64()).map(f64::exp).sum()
    };
    let (yes, no) = (weight("yes"), weight("no"));
    // Where the model wanted to say neither, the share of a yes means nothing.
    (yes + no >= 0.5).then(|| yes / (yes + no))
}

fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_alphabetic())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_add_up_and_other_words_give_no_figure() {
        let plain = |text| json!({"token": text});
        let chosen = |text, others: &[(&str, f64)]| {
            let others = others.iter().map(|(token, p)| json!({"token": token, "logprob": p.ln()}));
            json!({"token": text, "top_logprobs": Vec::from_iter(others)})
        };
        let tokens = [
            plain("{\"no\":{\"ans"),
            plain("wer\":"),
            chosen(" \"no", &[(" \"no", 0.2), ("yes", 0.4), ("Yes", 0.2), ("maybe", 0.2)]),
            plain("\"},\"b\":{\"answer\": \""),
            chosen("yes", &[("yes", 0.1), ("true", 0.9)]),
        ];
        let chances = chances_of_yes(&tokens);
        assert!((chances[0].unwrap() - 0.75).abs() < 1e-9);
        assert_eq!(chances[1..], [None]);
    }
}
