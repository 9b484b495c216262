//! What a prompt may return.

use super::{Render, rank};
use crate::{Error, Outcome, PromptResult};

rank!(0, prompt, [T, E] Result<T, E> => not Outermost);
rank!(1, prompt, [T: Into<PromptResult>] T => Itself);
rank!(2, prompt, [T: AsRef<str>] T => Text);
rank!(3, prompt, [T] T => not PromptOutput);

pub struct Itself;

impl<T: Into<PromptResult>> Render<T> for Itself {
    type Output = Outcome;

    fn render(value: T) -> Result<Outcome, Error> {
        Ok(Outcome::Prompt(value.into()))
    }
}

pub struct Text;

impl<T: AsRef<str>> Render<T> for Text {
    type Output = Outcome;

    fn render(text: T) -> Result<Outcome, Error> {
        Ok(Outcome::Prompt(text.as_ref().into()))
    }
}
