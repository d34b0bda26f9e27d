"""Class names by the benchmarks' numbers, with the coarse classes of the Odin paper (Tables 11 and 12)."""

# In the order of ogbn-arxiv's labels, as arXiv names them. Odin's table misreads some codes, so it is matched by code.
ARXIV = {
    "na": "Numerical Analysis",
    "mm": "Multimedia",
    "lo": "Logic in Computer Science",
    "cy": "Computers and Society",
    "cr": "Cryptography and Security",
    "dc": "Distributed, Parallel, and Cluster Computing",
    "hc": "Human-Computer Interaction",
    "ce": "Computational Engineering, Finance, and Science",
    "ni": "Networking and Internet Architecture",
    "cc": "Computational Complexity",
    "ai": "Artificial Intelligence",
    "ma": "Multiagent Systems",
    "gl": "General Literature",
    "ne": "Neural and Evolutionary Computing",
    "sc": "Symbolic Computation",
    "ar": "Hardware Architecture",
    "cv": "Computer Vision and Pattern Recognition",
    "gr": "Graphics",
    "et": "Emerging Technologies",
    "sy": "Systems and Control",
    "cg": "Computational Geometry",
    "oh": "Other Computer Science",
    "pl": "Programming Languages",
    "se": "Software Engineering",
    "lg": "Machine Learning",
    "sd": "Sound",
    "si": "Social and Information Networks",
    "ro": "Robotics",
    "it": "Information Theory",
    "pf": "Performance",
    "cl": "Computation and Language",
    "ir": "Information Retrieval",
    "ms": "Mathematical Software",
    "fl": "Formal Languages and Automata Theory",
    "ds": "Data Structures and Algorithms",
    "os": "Operating Systems",
    "gt": "Computer Science and Game Theory",
    "db": "Databases",
    "dl": "Digital Libraries",
    "dm": "Discrete Mathematics",
}
ARXIV_GROUPS = {
    ARXIV[code]: group
    for group, codes in {
        "Artificial Intelligence & Machine Learning": "ai lg ne",
        "Computer Vision & Multimedia": "cv mm",
        "Natural Language Processing": "cl ir",
        "Systems & Networks": "os dc ni ar",
        "Data & Databases": "db ds si",
        "Algorithms & Theory": "cc dm gt ma ms",
        "Software Engineering & Programming Languages": "se pl fl cr",
        "HCI & Visualization": "hc cg gr",
        "Other": "ce cy dl gl it lo na oh pf ro sc sd sy et",
    }.items()
    for code in codes.split()
}

# Number 24 is a real class whose published name is empty.
PRODUCTS = [
    *("Home & Kitchen", "Health & Personal Care", "Beauty", "Sports & Outdoors", "Books"),
    *("Patio, Lawn & Garden", "Toys & Games", "CDs & Vinyl", "Cell Phones & Accessories", "Grocery & Gourmet Food"),
    *("Arts, Crafts & Sewing", "Clothing, Shoes & Jewelry", "Electronics", "Movies & TV", "Software"),
    *("Video Games", "Automotive", "Pet Supplies", "Office Products", "Industrial & Scientific"),
    *("Musical Instruments", "Tools & Home Improvement", "Magazine Subscriptions", "Baby Products", "Unnamed category"),
    *("Appliances", "Kitchen & Dining", "Collectibles & Fine Art", "All Beauty", "Luxury Beauty"),
    *("Amazon Fashion", "Computers", "All Electronics", "Purchase Circles", "MP3 Players & Accessories"),
    *("Gift Cards", "Office & School Supplies", "Home Improvement", "Camera & Photo", "GPS & Navigation"),
    *("Digital Music", "Car Electronics", "Baby", "Kindle Store", "Buy a Kindle"),
    *("Furniture & Décor", "#508510"),
]
PRODUCT_GROUPS = {
    PRODUCTS[number]: group
    for group, numbers in {
        "Home and Living": (0, 5, 21, 25, 26, 37, 45, 27),
        "Beauty and Personal Care": (2, 29, 28, 8, 34),
        "Health and Baby Care": (1, 23, 42),
        "Sports, Auto and Outdoors": (3, 16, 39, 41),
        "Entertainment and Media": (4, 7, 13, 14, 15, 40, 43, 44),
        "Toys, Fashion and Apparel": (6, 11, 30),
        "Electronics and Digital Gear": (12, 31, 32, 38),
        "Grocery and Pet Supplies": (9, 17),
        "Office and Industrial Goods": (18, 19, 36),
        "Hobbies, Gifts and Services": (10, 20, 22, 33, 35),
        "Unclassified Labels": (24, 46),
    }.items()
    for number in numbers
}

CITESEER = {
    "Agents": "Agents",
    "ML": "Machine Learning",
    "IR": "Information Retrieval",
    "DB": "Databases",
    "HCI": "Human-Computer Interaction",
    "AI": "Artificial Intelligence",
}
PUBMED = {
    "label=1": "Diabetes Mellitus, Experimental",
    "label=2": "Diabetes Mellitus Type 1",
    "label=3": "Diabetes Mellitus Type 2",
}
