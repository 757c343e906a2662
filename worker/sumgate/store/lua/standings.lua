-- Says how a range of a document's chunks stand.
-- args: document, first, last
-- Returns a word for each, with spaces between them.
-- include standing
return table.concat(standings(args.document, args.first, args.last), ' ')
