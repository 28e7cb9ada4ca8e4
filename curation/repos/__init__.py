"""Git access: finding repositories, and reading their commits, trees and diffs."""
