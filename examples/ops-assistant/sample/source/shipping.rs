const FREE_ABOVE_CENTS: u32 = 5000;

pub fn shipping_cents(order: &Order) -> u32 {
    if order.total_cents > FREE_ABOVE_CENTS { 0 } else { 490 }
}
