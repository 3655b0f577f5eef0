pipelet_api::export!(compound_extra::bundle);
