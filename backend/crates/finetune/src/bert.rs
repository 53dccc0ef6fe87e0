//! The forward pass of BERT, which is also how DistilBERT and RoBERTa train.

use burn::tensor::Tensor;
use wolfcheck_training::engine::TransformerShape;

use crate::{
    forward::{Forward, WORD_EMBEDDINGS},
    fused::gelu,
};

const DROPOUT: f64 = 0.1;

impl Forward<'_> {
    pub(crate) fn bert(&self, windows: &[&[u32]], length: usize, shape: TransformerShape) -> Tensor<2> {
        let positions: Vec<u32> = (0..length as u32).collect();
        let embedded = self.look_up(WORD_EMBEDDINGS, windows, length)
            + self.look_up(
                "embeddings.position_embeddings.weight",
                &vec![&positions[..]; windows.len()],
                length,
            );
        let mask = self.padding_mask(windows, length);
        let mut states = self.dropout(self.norm("embeddings.LayerNorm", embedded, shape.epsilon), DROPOUT);
        for index in 0..shape.layers {
            states = self.layer(&format!("encoder.layer.{index}"), states, mask.clone(), shape);
        }
        states
    }

    fn layer(&self, name: &str, states: Tensor<2>, mask: Tensor<4>, shape: TransformerShape) -> Tensor<2> {
        let projections = ["query", "key", "value"]
            .map(|part| self.encoder_linear(&format!("{name}.attention.self.{part}"), states.clone()));
        let context = self.attend(projections, mask, shape.heads);

        let add_and_norm = |part: &str, input: Tensor<2>, residual: Tensor<2>| {
            let output = self.dropout(self.encoder_linear(&format!("{name}.{part}.dense"), input), DROPOUT);
            self.norm(&format!("{name}.{part}.LayerNorm"), output + residual, shape.epsilon)
        };
        let attended = add_and_norm("attention.output", context, states);
        let inner = gelu(self.encoder_linear(&format!("{name}.intermediate.dense"), attended.clone()));
        add_and_norm("output", inner, attended)
    }
}
