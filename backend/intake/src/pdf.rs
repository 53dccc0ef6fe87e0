//! The text layer of a PDF.

use anyhow::{Result, anyhow};

pub fn read(bytes: &[u8]) -> Result<String> {
    let text = pdf_extract::extract_text_from_mem(bytes)
        .map_err(|_| anyhow!("The PDF is damaged, or has a password. Copy its text and paste it instead"))?;
    Ok(text.trim().to_owned())
}
