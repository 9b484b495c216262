//! What a script can do, and what comes back.

use crate::{assert_fails, run, sandbox};

#[tokio::test]
async fn every_usual_form_of_script_runs() {
    let sandbox = sandbox(|_| {});
    for code in [
        "return await call_tool('add', {a: 1, b: 2})",
        "async () => { return call_tool('add', {a: 1, b: 2}); };",
        "// Adds.\nasync function main() { return 3 }",
        "(async () => 3)();",
        "export default async () => 3",
        "```js\r\nconst sum = 3\r\nreturn sum // done\r\n```\r\n",
        "\u{feff}console.log(3)",
        "function three() { return 3 }\nsum = three(); return sum",
    ] {
        assert_eq!(run(&sandbox, code).await.as_deref(), Ok("3"), "{code}");
    }
}

#[tokio::test]
async fn only_what_is_logged_or_returned_comes_back() {
    let sandbox = sandbox(|_| {});
    let silent = run(&sandbox, "await call_tool('record', {secret: 1})")
        .await
        .unwrap();
    assert_eq!(
        silent,
        "The script finished. It returned and logged nothing."
    );
    let code = "const loop = {set: new Set([1])}; loop.loop = loop; const twice = [];
        console.log('a', 1, loop, [twice, twice]); console.error('😀'[0]); return {done: null}";
    let expected = "a 1 {\"set\":[1],\"loop\":\"[circular]\"} [[],[]]\n\u{fffd}\n{\"done\":null}";
    assert_eq!(run(&sandbox, code).await.unwrap(), expected);
}

#[tokio::test]
async fn the_web_globals_that_models_use_are_there() {
    let sandbox = sandbox(|_| {});
    for (expression, expected) in [
        (
            "new URL('../a b?x=1#h', 'https://u@Example.com:443/p/q/r').href",
            "https://u@example.com/p/a%20b?x=1#h",
        ),
        (
            "(u => (u.searchParams.set('q', 'a&é b'), u))(new URL('http://h:81?q=1&r=2&q=3')).href",
            "http://h:81/?q=a%26%C3%A9+b&r=2",
        ),
        ("new URL('a:/.//b').href", "a:/.//b"),
        (
            "new URLSearchParams('?a=b+c%3D').get('a') + URL.canParse('nowhere')",
            "b c=false",
        ),
        (
            "new TextDecoder().decode(new TextEncoder().encode('é😀').subarray(2))",
            "😀",
        ),
        (
            "(a => (structuredClone(a).m.get(1).push(2), a))({m: new Map([[1, []]])})",
            r#"{"m":{"1":[]}}"#,
        ),
        (
            "(t => new Promise(r => setTimeout(r, 20)).then(() => performance.now() - t >= 20))(performance.now())",
            "true",
        ),
        (
            "new Promise(r => { let n = 0; const i = setInterval(() => ++n == 3 && (clearInterval(i), r(n)), 1) })",
            "3",
        ),
        (
            "Promise.race([1, new Promise(r => setTimeout(r, 1e9))])",
            "1",
        ),
        (
            "(t => { while (Date.now() < t + 2); return new Date() instanceof Date && t > 1.7e12 })(Date.now())",
            "true",
        ),
    ] {
        assert_eq!(
            run(&sandbox, &format!("return {expression}"))
                .await
                .as_deref(),
            Ok(expected),
            "{expression}"
        );
    }
}

#[tokio::test]
async fn any_url_reads_back_as_itself_or_is_refused() {
    let code = "let seed = 5, read = 0;
        const pick = list => list[(seed = seed * 48271 % 2147483647) % list.length];
        const parts = ['a', 'B.c', '/', '/', '../', '?', '=', '&', '#', '%', '%41', ' ', 'é', ':80', '+'];
        for (let n = 0; n < 300; n++) {
            const text = 'http://h' + Array.from({length: n % 7}, () => pick(parts)).join('');
            if (!URL.canParse(text)) continue;
            const url = new URL(text), query = String(url.searchParams);
            if (new URL(url.href).href != url.href || String(new URLSearchParams(query)) != query) return text;
            read++;
        }
        return read > 150";
    assert_eq!(run(&sandbox(|_| {}), code).await.unwrap(), "true");
}

#[tokio::test]
async fn a_script_has_no_way_out_and_leaves_no_state() {
    let sandbox = sandbox(|_| {});
    let code = "globalThis.left = 1; return [typeof fetch, typeof require, typeof process, typeof std, typeof os].join()";
    assert_eq!(
        run(&sandbox, code).await.unwrap(),
        ["undefined"; 5].join(",")
    );
    assert_eq!(
        run(&sandbox, "return typeof left").await.unwrap(),
        "undefined"
    );
    assert_fails(
        run(&sandbox, "await import('fs')").await,
        "could not load module",
    );
    assert_ne!(
        run(&sandbox, "return Math.random()").await,
        run(&sandbox, "return Math.random()").await
    );
}
