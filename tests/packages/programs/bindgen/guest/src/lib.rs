//! Suspends with data on the shadow stack and on the heap, and catches a rejection.

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(suspending, catch, js_name = fetchRecord)]
    fn fetch_record(index: u32) -> Result<String, JsValue>;
}

/// Joins the records from `first_index` to `first_index + 2`.
#[wasm_bindgen(jspi, js_name = joinRecords)]
pub fn join_records(first_index: u32) -> String {
    let records: [String; 3] = std::array::from_fn(|offset| {
        fetch_record(first_index + offset as u32)
            .unwrap_or_else(|reason| reason.as_string().unwrap_or_default())
    });
    records.join(",")
}
