import argparse
import json

from .desk import answer
from .handover import write_handover
from .tickets import load_tickets


def main():
    parser = argparse.ArgumentParser(prog="support_bot")
    commands = parser.add_subparsers(dest="command", required=True)
    reply = commands.add_parser("reply", help="answer a customer's message")
    reply.add_argument("message")
    reply.add_argument("--language")
    handover = commands.add_parser("handover", help="brief the next shift")
    handover.add_argument("tickets", help="a JSON Lines file of open tickets")
    args = parser.parse_args()
    if args.command == "reply":
        print(json.dumps(answer(args.message, args.language), indent=2))
    else:
        print(write_handover(load_tickets(args.tickets)))


if __name__ == "__main__":
    main()
