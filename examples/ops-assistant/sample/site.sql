INSERT INTO pages (id, title, body, published) VALUES
    (1, 'Home', 'Bicycle parts, shipped the same day.', true),
    (2, 'Shipping', 'Orders over 50 euros ship free.', true),
    (3, 'Returns', 'Return any unused part within 30 days.', true),
    (4, 'Opening hours', 'Monday to Friday, 9:00 to 18:00.', true),
    (5, 'Contact', 'Write to shop@example.org.', true),
    (6, 'Workshop', 'Repairs by appointment.', true),
    (7, 'Spring sale', 'Tyres are 20% off in April.', false);

CREATE TABLE orders (id INTEGER PRIMARY KEY, total_cents INTEGER NOT NULL, status TEXT NOT NULL, payment_token TEXT);
INSERT INTO orders (id, total_cents, status) VALUES (1041, 6490, 'paid'), (1042, 1250, 'failed'), (1043, 8900, 'failed');

CREATE TABLE accounts (
    name TEXT PRIMARY KEY,
    email TEXT NOT NULL,
    role TEXT NOT NULL,
    active BOOLEAN NOT NULL,
    password_hash TEXT
);
INSERT INTO accounts (name, email, role, active) VALUES
    ('admin', 'admin@example.org', 'admin', true),
    ('editor', 'editor@example.org', 'editor', true),
    ('importer', 'importer@example.org', 'service', false);

CREATE TABLE jobs (id INTEGER PRIMARY KEY, source_url TEXT NOT NULL, artifacts TEXT NOT NULL, requested_by TEXT);
CREATE TABLE payroll (account TEXT NOT NULL, monthly_cents INTEGER NOT NULL);
CREATE TABLE vault_entries (name TEXT PRIMARY KEY, ciphertext BLOB NOT NULL);
