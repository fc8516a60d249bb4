"""Random suites that pass serially and share files and ports, with what a parallel run must keep.

A suite interleaves several stories. Each is a few shell tests around one thing, in the build tree or in a
folder of the machine, and leaves that thing so that it can be told again.
"""

import itertools
import shutil
import sys
from dataclasses import dataclass, field

PYTHON = f"{sys.executable} -IS -c"
SERVER = """
import os, socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
open(sys.argv[2], "w").write(f"{server.getsockname()[1]} {os.getpid()}")
value = b"none"
while True:
    with server.accept()[0] as client:
        client.sendall(value)
        value = client.recv(99) or value
"""
CLIENT = """
import socket, sys
client = socket.create_connection(("127.0.0.1", int(open(sys.argv[1]).read().split()[0])))
assert client.recv(99).decode() == sys.argv[2]
client.sendall(sys.argv[3].encode())
"""
BINDER = "import socket, sys, time; s=socket.create_server(('127.0.0.1', int(sys.argv[1]))); time.sleep(.03)"
REFUSED = "import socket, sys; assert socket.socket().connect_ex(('127.0.0.1', int(sys.argv[1])))"


@dataclass
class Story:
    """A script in a list of its own keeps its place. Those in one list may run in any order."""
    stages: list
    apart: bool = False  # The scripts of one list must take turns
    setup: str = "true"
    names: list = field(default_factory=list)
    ordered: list = None  # If not all lists keep their order, the pairs that do


def random_story(dice):
    """Tests that each do one thing to three files, and expect them as the earlier tests left them."""
    values, scripts, uses = {}, [], []
    for number in range(dice.randrange(6, 12)):
        name, other = dice.sample("abc", 2)
        if name not in values:
            script, written = dice.choice([(f"test ! -e $D/{name}", ""),
                                           (f"echo {number} > $D/{name}", name)])
            values.update(dict.fromkeys(written, number))
        else:
            change, written = dice.choice([("true", ""), ("true", ""), (f"echo {number} > $D/{name}", name),
                                           (f"rm $D/{name}", name), (f"mv $D/{name} $D/{other}", name +
                                                                     other)])
            script = f"test $(cat $D/{name}) = {values[name]}; {change}"
            if change.startswith("echo"):
                values[name] = number
            elif written:
                values.update(dict.fromkeys(written[1:], values.pop(name)))
        scripts.append([script])
        uses.append(({name, *written}, set(written)))
    scripts.append([f"rm -f {' '.join(f'$D/{name}' for name in values)}"])
    uses.append((set(values), set(values)))
    pairs = itertools.combinations(range(len(uses)), 2)
    return Story(scripts, ordered=[(first, then) for first, then in pairs
                                   if uses[first][1] & uses[then][0] or uses[first][0] & uses[then][1]])


def stories(port):
    """In the scripts, $D is the story's own folder. `port()` gives a free one."""
    def server(number):
        return Story([
            [f"{PYTHON} '{SERVER}' {number} $D/address >/dev/null 2>&1 &\n"
             "until test -s $D/address; do kill -0 $!; sleep 0.01; done"],
            [f"{PYTHON} '{CLIENT}' $D/address none first; cut -d' ' -f2 $D/address > $D/id"],
            [f"{PYTHON} '{CLIENT}' $D/address first second"],
            [f"{PYTHON} '{CLIENT}' $D/address second third"],
            # Only its signal puts it behind the clients.
            ["p=$(cat $D/id); kill $p; while kill -0 $p; do sleep 0.01; done"],
            ["if kill -0 $(cat $D/id); then exit 1; fi; rm $D/address $D/id"],
        ])

    fixed = port()
    scratch = "mkdir $D/s; echo $$ > $D/s/f; sleep 0.02; test $(cat $D/s/f) = $$; rm -r $D/s"
    return {
        "scratch": Story([[scratch] * 3], apart=True),
        "absence": Story([["touch $D/f; sleep 0.02; rm $D/f", "test ! -e $D/f"]], apart=True),
        "beneath": Story([["mkdir $D/s; touch $D/s/f; sleep 0.02; rm -r $D/s", "test ! -e $D/s/g"]],
                         apart=True),
        "put_back": Story([["cp $D/f $D/old; echo new > $D/f; sleep 0.02; mv $D/old $D/f", "grep old $D/f"]],
                          apart=True, setup="echo old > $D/f"),
        "passing_name": Story([["f=$(mktemp -p $D); sleep 0.02; rm $f", 'test -z "$(ls $D)"']], apart=True),
        "port": Story([[f'{PYTHON} "{BINDER}" {fixed}'] * 2 + [f'{PYTHON} "{REFUSED}" {fixed}']], apart=True),
        "readers": Story([["test ! -e $D/f"], ["echo 1 > $D/f"], ["grep 1 $D/f"] * 3, ["echo 2 > $D/f"],
                          ["grep 2 $D/f"], ["rm $D/f"]]),
        "rename": Story([["echo 1 > $D/a"], ["mv $D/a $D/b"], ["grep 1 $D/b", "test -e $D/b"], ["rm $D/b"]]),
        "moved_folder": Story([["mkdir $D/a; echo 1 > $D/a/f"], ["mv $D/a $D/b"], ["grep 1 $D/b/f"],
                               ["rm -r $D/b"]]),
        "listing": Story([['test -z "$(ls $D)"'], ["touch $D/r$$"], ['test -n "$(ls $D)"'], ["rm $D/*"]]),
        "link": Story([["echo 1 > $D/link"], ["grep 1 $D/sub/f"], ["rm $D/sub/f"]],
                      setup="mkdir $D/sub; ln -s sub/f $D/link"),
        "new_link": Story([["ln -s sub $D/link"], ["grep 1 $D/link/f"], ["rm $D/link"]],
                          setup="mkdir $D/sub; echo 1 > $D/sub/f"),
        "hard_link": Story([["echo 1 > $D/a"], ["grep 1 $D/b"], ["echo 2 > $D/a"]],
                           setup="touch $D/a; ln $D/a $D/b"),
        "relative": Story([["cd $D/sub; echo 1 > ../f"], ["cd $D; grep 1 sub/../f"], ["rm $D/f"]],
                          setup="mkdir $D/sub"),
        "random_names": Story([["f=$(mktemp -p $D); echo 1 > $f; rm $f", "mktemp -d -p $D", "touch $D/r$$"]]),
        "named_by_file": Story([["mktemp -d -p $D > $D/name"], ["echo 1 > $(cat $D/name)/f"],
                                ["grep 1 $(cat $D/name)/f"], ["rm $D/name"]]),
        "named_by_process": Story([["echo 1 > $D/tmp.$$; echo $$ > $D/id"], ["echo 2 > $D/tmp.$(cat $D/id)"],
                                   ["grep 2 $D/tmp.$(cat $D/id)"], ["rm $D/id"]]),
        "left_over": Story([["echo 1 > $D/f"], ["grep 1 $D/f"] * 2]),
        "made_folder": Story([["mkdir -p $D/out"], ["touch $D/out/a", "touch $D/out/b"]]),
        "ensured_folder": Story([[f"mkdir -p $D/out; touch $D/out/{name}" for name in "abc"]]),
        "server": server(port()),
        "server_on_any_port": server(0),
    }


class SharingSuite:
    def __init__(self, dice, machine, port, with_failure):
        self.machine = machine
        self.stories = {**stories(port), "random": random_story(dice), "random2": random_story(dice)}
        if with_failure:
            self.stories["failure"] = Story([["echo 1 > $D/f; false"], ["grep 1 $D/f"], ["rm $D/f"]])
        # The two meet only when asked to, so that they also pass one at a time.
        meet = 'test -z "$MEET" || { touch $MEET.%s; until test -e $MEET.%s; do sleep 0.01; done; }'
        self.stories["meet"] = Story([[meet % ("a", "b"), meet % ("b", "a")]])
        self.outside = machine.folder / "outside"
        self.folders = {name: self.outside / name if dice.random() < 0.5 else f"work/{name}"
                        for name in self.stories}
        self.scripts = {}
        for name, story in self.stories.items():
            numbers = itertools.count()
            story.names = [[f"{name}_{next(numbers)}" for _ in stage] for stage in story.stages]
            for test, script in zip(sum(story.names, []), sum(story.stages, [])):
                pause = f"sleep 0.0{dice.randrange(3)}"
                self.scripts[test] = f"set -e\nD={self.folders[name]}\n{pause}\n{script}\n"
        turns = [name for name, story in self.stories.items() for _ in sum(story.names, []) if name != "meet"]
        dice.shuffle(turns)
        remaining = {name: iter(sum(story.names, [])) for name, story in self.stories.items()}
        self.order = [next(remaining[name]) for name in turns] + list(remaining["meet"])

    def checkout(self, name):
        body = "\n".join(f"add_test(NAME {test} COMMAND sh ${{CMAKE_SOURCE_DIR}}/{test}.sh)"
                         for test in self.order)
        return self.machine.checkout(body, name,
                                     files={f"{test}.sh": text for test, text in self.scripts.items()})

    def reset(self, *checkouts):
        """Makes things as they were before any test ran."""
        shutil.rmtree(self.outside, ignore_errors=True)
        for checkout in checkouts:
            shutil.rmtree(checkout.build / "work", ignore_errors=True)
            script = "\n".join(f"D={self.folders[name]}; test -d $D || {{ mkdir -p $D; {story.setup}; }}"
                               for name, story in self.stories.items())
            self.machine.start(["sh", "-ec", script], cwd=checkout.build).expect(0)

    def in_order(self):
        for story in self.stories.values():
            every_pair = itertools.pairwise(range(len(story.names)))
            for first, then in every_pair if story.ordered is None else story.ordered:
                yield from itertools.product(story.names[first], story.names[then])

    def in_any_order(self, apart):
        for story in self.stories.values():
            for stage in story.names if story.apart == apart else []:
                yield from itertools.combinations(stage, 2)

    def story_of(self, test):
        return test.rpartition("_")[0]
