-- A fictional bicycle shop. Every name and figure is made up.

CREATE TABLE customers (id integer PRIMARY KEY, name text, city text);
CREATE TABLE products (id integer PRIMARY KEY, name text, category text, price real);
CREATE TABLE orders (
    id integer PRIMARY KEY,
    customer_id integer REFERENCES customers,
    product_id integer REFERENCES products,
    quantity integer,
    ordered_on text,
    status text
);

INSERT INTO customers VALUES
    (1, 'Ingrid Vale', 'Bergen'),
    (2, 'Tomas Reed', 'Porto'),
    (3, 'Mina Okoro', 'Leeds'),
    (4, 'Rui Falk', 'Porto'),
    (5, 'Hana Brandt', 'Bergen');

INSERT INTO products VALUES
    (1, 'City bike', 'bikes', 540),
    (2, 'Gravel bike', 'bikes', 1150),
    (3, 'Helmet', 'gear', 60),
    (4, 'Lamp set', 'gear', 35),
    (5, 'Chain', 'parts', 22.5);

INSERT INTO orders VALUES
    (1, 1, 1, 1, '2025-03-02', 'shipped'),
    (2, 1, 3, 2, '2025-03-02', 'shipped'),
    (3, 2, 2, 1, '2025-03-11', 'returned'),
    (4, 3, 4, 3, '2025-03-19', 'shipped'),
    (5, 4, 2, 1, '2025-04-04', 'shipped'),
    (6, 2, 5, 4, '2025-04-09', 'shipped'),
    (7, 3, 1, 1, '2025-04-21', 'open'),
    (8, 4, 3, 1, '2025-04-28', 'open');
