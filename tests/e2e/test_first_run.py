def test_a_leaf_pulls_in_its_chain_once(machine):
    checkout = machine.checkout("""
        interlock_add_tool(root COMMAND ${JOB} use:root)
        interlock_add_tool(left COMMAND ${JOB} use:left DEPENDS_ON root)
        interlock_add_tool(right COMMAND ${JOB} use:right DEPENDS_ON tool:root)
        interlock_add_tool(unused COMMAND ${JOB} exit:1)
        interlock_add_suite(leaf COMMAND ${JOB} use:leaf DEPENDS_ON left right)
        interlock_add_suite(other COMMAND ${JOB} exit:1)
    """)
    checkout.ctest("-R", "leaf", "-j4").expect(0)
    started = [line.split()[3] for line in (machine.board / "witness.log").open() if " start " in line]
    assert (started[0], sorted(started[1:3]), started[3:]) == ("root", ["left", "right"], ["leaf"])
    assert checkout.evidence.states == dict.fromkeys(["root", "left", "right", "leaf"], "passed")
