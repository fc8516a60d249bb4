-- This fails on a database that has been migrated before, so it also shows that each run has its own.
CREATE TABLE products (
  name text PRIMARY KEY,
  cents integer NOT NULL,
  in_stock integer NOT NULL CHECK (in_stock >= 0)
);

CREATE TABLE orders (
  product text NOT NULL REFERENCES products,
  quantity integer NOT NULL CHECK (quantity > 0)
);

CREATE PROCEDURE place_order(wanted text, amount integer) LANGUAGE sql AS $$
  UPDATE products SET in_stock = in_stock - amount WHERE name = wanted;
  INSERT INTO orders VALUES (wanted, amount);
$$;
