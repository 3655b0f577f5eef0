pipelet_api::export!(compound_zip::bundle);
