-- summary: AMD's requests by size do not add up to all requests.
-- applies: amd
-- noise: none
-- grade: warning
-- tolerance: 10%
-- follows: passes-disagree
-- cause: The size classes miss some requests, such as those of 256 bytes, or come from another pass.
-- spoils: FETCH_SIZE and every bandwidth built on it
-- only-with: _EA0?_
--
-- ## Why it must hold
-- Each request from L2 to memory has one size. Byte counts such as FETCH_SIZE are built from the size classes.
--
-- ## When it fires on a healthy GPU
-- The chip issues requests of a size that has no counter, such as 256 bytes.
--
-- ## What to do
-- Estimate bytes from the total of requests, or update the profiler.
SELECT kernel_id, unnest(known([
    equal(
        'GL2C_EA_RDREQ_sum', "GL2C_EA_RDREQ_sum",
        'GL2C_EA_RDREQ_32B_sum + GL2C_EA_RDREQ_64B_sum + GL2C_EA_RDREQ_128B_sum + any of 96 bytes',
        plus(plus("GL2C_EA_RDREQ_32B_sum", "GL2C_EA_RDREQ_64B_sum"), plus("GL2C_EA_RDREQ_128B_sum", coalesce("GL2C_EA_RDREQ_96B_sum", exactly(0))))
    ),
    at_most('TCC_EA_RDREQ_32B_sum', "TCC_EA_RDREQ_32B_sum", 'TCC_EA_RDREQ_sum', "TCC_EA_RDREQ_sum"),
    at_most('TCC_EA_WRREQ_64B_sum', "TCC_EA_WRREQ_64B_sum", 'TCC_EA_WRREQ_sum', "TCC_EA_WRREQ_sum"),
    at_most('TCC_EA0_RDREQ_32B_sum', "TCC_EA0_RDREQ_32B_sum", 'TCC_EA0_RDREQ_sum', "TCC_EA0_RDREQ_sum"),
    at_most('TCC_EA0_WRREQ_64B_sum', "TCC_EA0_WRREQ_64B_sum", 'TCC_EA0_WRREQ_sum', "TCC_EA0_WRREQ_sum")
]), max_depth := 2)
FROM readings
