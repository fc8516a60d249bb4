BEGIN;
INSERT INTO products VALUES ('teapot', 1800, 3);
CALL place_order('teapot', 2);
DO $$ BEGIN
  CALL place_order('teapot', 2);
  RAISE 'an order for more than the stock was accepted';
EXCEPTION WHEN check_violation THEN
  ASSERT (SELECT in_stock FROM products WHERE name = 'teapot') = 1, 'a refused order changed the stock';
END $$;
ROLLBACK;
