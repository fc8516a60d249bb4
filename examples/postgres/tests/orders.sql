BEGIN;
INSERT INTO products VALUES ('kettle', 2500, 10);
CALL place_order('kettle', 2);
CALL place_order('kettle', 1);
DO $$ BEGIN
  ASSERT (SELECT sum(quantity * cents) FROM orders JOIN products ON name = product) = 7500, 'wrong total';
END $$;
ROLLBACK;
