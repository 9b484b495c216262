//! `POST /api/markdown`: the model's text as HTML that the page can trust.
//!
//! A tool can plant text in an answer, so nothing in it may run or load by itself.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use reqwest::Url;

use super::failure::Failure;

pub async fn render(
    body: Result<Json<Vec<String>>, JsonRejection>,
) -> Result<Json<Vec<String>>, Failure> {
    let Json(texts) = body?;
    let work = move || texts.iter().map(|text| to_html(text)).collect();
    let rendered = tokio::task::spawn_blocking(work).await;
    rendered
        .map(Json)
        .map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

fn to_html(text: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // For each link or image that is open, whether it became a link.
    let mut links = Vec::new();
    let events = Parser::new_ext(text, options).filter_map(|event| match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Some(Event::Text(markup)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        // In a chat, a new line is meant as one.
        Event::SoftBreak => Some(Event::HardBreak),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            let link = link_to(&dest_url).filter(|_| !links.contains(&true));
            links.push(link.is_some());
            link.map(Event::Start)
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            links.pop()?.then_some(Event::End(TagEnd::Link))
        }
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

fn link_to(destination: &str) -> Option<Tag<'static>> {
    let url = Url::parse(destination).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| Tag::Link {
        link_type: LinkType::Inline,
        dest_url: url.to_string().into(),
        title: url.to_string().into(),
        id: "".into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_text_and_only_web_addresses_are_links() {
        let link = r#"<a href="https://a.test/" title="https://a.test/">x</a>"#;
        for (text, expected) in [
            ("a <b>x</b>", "a &lt;b&gt;x&lt;/b&gt;"),
            ("[x](https://a.test 'Your bank')", link),
            ("![x](https://a.test)", link),
            ("[![x](https://b.test)](https://a.test)", link),
            ("[x](javascript:alert(1))", "x"),
            ("[x](<JaVa&#9;Script:alert(1)>)", "x"),
            ("![x](data:image/png;base64,AA==)", "x"),
            ("[x](/api/status)", "x"),
            ("<a@b.test>", "a@b.test"),
        ] {
            assert_eq!(to_html(text), format!("<p>{expected}</p>\n"));
        }
    }

    #[test]
    fn no_text_gives_an_element_that_runs_or_loads() {
        let pieces = [
            "\n",
            "\r\n",
            "\n\n",
            " ",
            "a",
            "`",
            "*",
            "|",
            "- ",
            "> ",
            "# ",
            "```",
            "[",
            "![",
            "]",
            "](javascript:a)",
            "](http://a/\")",
            "<img src=a>",
            "<script>",
            "<!--",
            "\"",
            "<",
        ];
        let harmless = "p br em strong code pre ul li blockquote h1 h2 h3 hr a table thead tbody tr th td input";
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..3000 {
            let text: String = (0..12).filter_map(|_| random.choice(pieces)).collect();
            for tag in to_html(&text).split('<').skip(1) {
                let name = tag.trim_start_matches('/').split([' ', '>']).next();
                assert!(
                    harmless.split(' ').any(|known| Some(known) == name),
                    "{text:?}"
                );
                assert!(
                    !tag.starts_with("a ") || tag.starts_with("a href=\"http://a/"),
                    "{text:?}"
                );
            }
        }
    }
}
