const GATEWAY_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn pay(order: &Order, gateway: &Gateway) -> Result<Receipt, CheckoutError> {
    let charge = gateway.charge(order.total_cents + shipping_cents(order));
    timeout(GATEWAY_TIMEOUT, charge).await.map_err(|_| CheckoutError::TimedOut)?
}
