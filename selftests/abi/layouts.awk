# SPDX-License-Identifier: MIT
# Reads readelf's dump of debugging information; prints our enumerators and structure layouts.

function type_name(id,    inner) {
	inner = attribute[id, "type"]
	if (attribute[id, "name"] != "")
		return attribute[id, "name"]
	if (tag[id] == "pointer_type")
		return "pointer"
	if (tag[id] == "array_type")
		return type_name(inner) dimensions(id)
	return inner != "" ? type_name(inner) : tag[id]
}

function dimensions(id,    i, range, count, text) {
	for (i = 1; i <= children[id]; i++) {
		range = child[id, i]
		count = attribute[range, "count"]
		if (attribute[range, "upper_bound"] != "")
			count = number(attribute[range, "upper_bound"]) + 1
		text = text "[" (count == "" ? "" : number(count)) "]"
	}
	return text
}

# readelf prints some values in hexadecimal, which not every awk reads.
function number(text,    i, value) {
	if (text !~ /^0x/)
		return text + 0
	for (i = 3; i <= length(text); i++)
		value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

function is_record(id) {
	return tag[id] == "structure_type" || tag[id] == "union_type"
}

# Reserved members are left out: they are there to be given a meaning.
function print_members(id, prefix, base,    i, member, name, type, offset) {
	for (i = 1; i <= children[id]; i++) {
		member = child[id, i]
		name = attribute[member, "name"]
		type = attribute[member, "type"]
		offset = base + number(attribute[member, "data_member_location"])
		if (tag[member] != "member" || name ~ /^_*(reserved|pad)/)
			continue
		if (is_record(type) && attribute[type, "name"] == "")
			print_members(type, name == "" ? prefix : prefix "." name, offset)
		else
			print "member", prefix "." name, "at", offset, type_name(type)
	}
}

# A structure that starts with its own size may grow at the end.
function print_record(id, name) {
	if (attribute[child[id, 1], "name"] != "size")
		print "size", name, number(attribute[id, "byte_size"])
	print_members(id, name, 0)
}

/^ *<[0-9]+><[0-9a-f]+>:.*DW_TAG_/ {
	split($1, position, /[<>]+/)
	current = position[3]
	open[position[2]] = current
	parent = open[position[2] - 1]
	child[parent, ++children[parent]] = current
	tag[current] = $NF
	gsub(/^\(DW_TAG_|\)$/, "", tag[current])
}

$2 ~ /^DW_AT_/ {
	key = substr($2, 7)
	sub(/:$/, "", key)
	value = $0
	sub(/.*: /, "", value)
	if (key == "type")
		gsub(/^<0x|>$/, "", value)
	attribute[current, key] = value
}

END {
	for (id in tag) {
		name = attribute[id, "name"]
		type = attribute[id, "type"]
		if (tag[id] == "enumerator" && name ~ /^SHMEM/)
			printf "constant %s %#x\n", name, number(attribute[id, "const_value"])
		else if (name !~ /^shmem/)
			continue
		else if (is_record(id) && children[id])
			print_record(id, name)
		else if (tag[id] == "typedef" && type in children && attribute[type, "name"] == "")
			print_record(type, name)
		else if (tag[id] == "typedef")
			print "type", name, type_name(type)
	}
}
